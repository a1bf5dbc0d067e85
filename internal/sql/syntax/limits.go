package syntax

import "github.com/monosql/monosql/internal/sql/sqlerr"

// The limits on one statement. Together they bound the memory that parsing
// takes and the depth of the tree, and so the stack of all that walks it.
const (
	// MaxStatementBytes is MySQL's default max_allowed_packet.
	MaxStatementBytes = 64 << 20
	// MaxTokens counts names, literals, operators and punctuation.
	MaxTokens = 4_000_000
	// MaxNesting counts the parentheses and CASEs that are open at once.
	MaxNesting = 2_000
	// MaxSubqueryNesting is MySQL's limit.
	MaxSubqueryNesting = 63
	// MaxExpressionTokens bounds a chain such as a OR b OR c. Each item of a
	// list and each branch of a CASE counts on its own.
	MaxExpressionTokens = 50_000
)

func checkLength(sql string) error {
	if len(sql) > MaxStatementBytes {
		return sqlerr.PacketTooLarge.New("The statement has %d bytes, over the limit of %d ('max_allowed_packet')", len(sql), MaxStatementBytes)
	}
	return nil
}

// CountTokens returns how many tokens a text has, up to MaxTokens. It keeps none of them.
func CountTokens(sql string) (n int) {
	if checkLength(sql) != nil {
		return 0
	}
	for l := (lexer{sql: sql}); n < MaxTokens && l.next().kind != end; {
		n++
	}
	return n
}

// level is an open parenthesis or CASE, or the statement itself.
type level struct {
	isCase bool
	// selects counts the SELECTs that enclose this level.
	selects   int
	hasSelect bool
	// run counts the tokens of the current list item, and inner those of the
	// deepest level closed within it. Their sum bounds the item's depth as a tree.
	run, inner int
	// deepest is the greatest such sum among the items so far.
	deepest int
}

// checkDepth refuses a statement whose tree could be too deep, before it is built.
func checkDepth(ts tokens) error {
	levels := make([]level, 1, 8)
	for _, t := range ts {
		top := &levels[len(levels)-1]
		switch {
		case t.is("(", "case"):
			top.run++
			levels = append(levels, level{isCase: t.kind == word, selects: top.selects})
		case len(levels) > 1 && (t.is(")") || top.isCase && t.is("end")):
			closed := top.deepest
			levels = levels[:len(levels)-1]
			top = &levels[len(levels)-1]
			top.inner = max(top.inner, closed)
		case t.is(","), top.isCase && t.is("when"):
			top.run, top.inner = 0, 0
		case t.is("select") && !top.hasSelect:
			top.hasSelect = true
			top.selects++
		default:
			top.run++
		}
		top.deepest = max(top.deepest, top.run+top.inner)
		if err := top.check(len(levels) - 1); err != nil {
			return err
		}
	}
	return nil
}

func (l *level) check(nesting int) error {
	switch {
	case nesting > MaxNesting:
		return sqlerr.StackOverrun.New("The statement nests more than %d levels deep", MaxNesting)
	case l.selects-1 > MaxSubqueryNesting:
		return sqlerr.NestingTooDeep.New("Too high level of nesting for select")
	case l.deepest > MaxExpressionTokens:
		return sqlerr.StackOverrun.New("An expression has more than %d tokens; use IN or split the statement", MaxExpressionTokens)
	}
	return nil
}
