package session

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"vitess.io/vitess/go/mysql/collations"
	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/argument"
	"github.com/monosql/monosql/internal/sql/expr"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/profile"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/value"
)

// settings holds the values of the system variables. A copy is independent.
type settings struct {
	strong, upsert, atomic, allowScan, orderedScans  bool
	autocommit, foreignKeyChecks, notes, pessimistic bool
	safeUpdates                                      bool
	characteristics

	explainFormat planner.ExplainFormat

	mode     expr.Mode
	zone     *time.Location
	zoneName string
	// timestamp, unless zero, stands in for the time at which each statement begins.
	timestamp time.Time
	// collation is the connection's, and serverCollation that of a new database.
	collation, serverCollation collations.ID
	// clientCharset and resultCharset are the default collations of those sets. Only with anyCharset can they be other than UTF-8.
	clientCharset, resultCharset collations.ID
	anyCharset                   bool

	maxRecursion, groupConcatMax, maxExecutionTime int64
	memoryBudget, diskBudget                       int64
	maxReadUnits, maxWriteUnits                    int64
	maxTransactionRows, lockWaitTimeout            int64

	selectLimit uint64

	// remembered holds the variables that have nothing to act on. It is replaced, never changed.
	remembered map[string]sqltypes.Value
}

func defaultSettings(p profile.Profile) settings {
	explainFormat := planner.ExplainTree
	if p.TraditionalExplain {
		explainFormat = planner.ExplainTraditional
	}
	return settings{
		explainFormat: explainFormat,
		strong:        p.StrongConsistency, upsert: p.Upsert, atomic: p.AtomicStatements,
		allowScan: p.FullTableScan, orderedScans: p.OrderedScans, pessimistic: p.Pessimistic,
		autocommit: true, foreignKeyChecks: true, notes: true,
		characteristics: characteristics{isolation: repeatableRead},
		mode:            expr.DefaultMode,
		zone:            time.UTC,
		zoneName:        "SYSTEM",
		collation:       p.Collation,
		serverCollation: p.Collation,
		clientCharset:   value.DefaultCollation,
		resultCharset:   value.DefaultCollation,
		selectLimit:     math.MaxUint64,
		maxRecursion:    1000,
		groupConcatMax:  1024,
		memoryBudget:    256 << 20,
		diskBudget:      16 << 30,

		maxTransactionRows: p.MaxTransactionRows,
		lockWaitTimeout:    50,
	}
}

func (s *settings) safeguards() planner.Safeguards {
	return planner.Safeguards{SelectLimit: s.selectLimit, Limited: s.selectLimit < math.MaxInt64, SafeUpdates: s.safeUpdates}
}

// variable is how SQL reads and sets one system variable.
type variable struct {
	get func(*settings) sqltypes.Value
	// compute stands in for get where the value is not a setting. Get then has only what DEFAULT sets.
	compute func(*statement) (sqltypes.Value, error)
	// set is nil if the variable is read-only.
	set func(s *settings, name string, v sqltypes.Value) error
	// boolean variables read as 0 and 1, and show as OFF and ON.
	boolean bool
	// perSession variables cannot be set for one statement.
	perSession bool
	// costly variables are booleans that take requests to compute. SHOW VARIABLES leaves them out.
	costly bool
}

func variableNamed(name string) (variable, error) {
	v, ok := variables[strings.ToLower(name)]
	if !ok {
		return v, sqlerr.UnknownVariable.New("Unknown system variable '%.64s'", name)
	}
	return v, nil
}

// IsVariable reports whether a system variable has the name.
func IsVariable(name string) bool {
	_, err := variableNamed(name)
	return err == nil
}

func (s *settings) set(name string, to sqltypes.Value) error {
	v, err := variableNamed(name)
	if err != nil {
		return err
	}
	if v.set == nil {
		return sqlerr.ReadOnlyVariable.New("Variable '%s' is a read only variable", name)
	}
	return v.set(s, strings.ToLower(name), to)
}

func (s *settings) hint(name, to string) error {
	if variables[name].perSession {
		return sqlerr.NotForHint.New("Variable '%s' cannot be set using SET_VAR hint.", name)
	}
	return s.set(name, settingValue(to))
}

// settingValue reads a value from a DSN or a hint: a number, or a word with or without quotes.
func settingValue(text string) sqltypes.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return sqltypes.NewInt64(n)
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return sqltypes.NewUint64(n)
	}
	return sqltypes.NewVarChar(strings.Trim(text, `'"`))
}

func (v variable) show(current sqltypes.Value) string {
	if v.boolean {
		return map[string]string{"0": "OFF", "1": "ON"}[current.ToString()]
	}
	return current.ToString()
}

func (v variable) forSession() variable {
	v.perSession = true
	return v
}

func badValue(name string, v sqltypes.Value) error {
	text := v.ToString()
	if v.IsNull() {
		text = "NULL"
	}
	return sqlerr.WrongVariableValue.New("Variable '%s' can't be set to the value of '%.200s'", name, text)
}

func badType(name string) error {
	return sqlerr.WrongVariableType.New("Incorrect argument type to variable '%s'", name)
}

func parseBool(name string, v sqltypes.Value) (bool, error) {
	if v.IsFloat() || v.IsDecimal() {
		return false, badType(name)
	}
	i := slices.Index([]string{"off", "on", "0", "1", "false", "true"}, strings.ToLower(v.ToString()))
	if i < 0 {
		return false, badValue(name, v)
	}
	return i%2 == 1, nil
}

// parseInteger takes the nearest value in range, as MySQL does. It refuses a
// negative one, since zero would turn a cap off.
func parseInteger(name string, v sqltypes.Value, least, most int64) (int64, error) {
	if !v.IsIntegral() {
		return 0, badType(name)
	}
	n, err := v.ToInt64()
	if err != nil {
		n = math.MaxInt64
	}
	if n < 0 {
		return 0, badValue(name, v)
	}
	return min(max(n, least), most), nil
}

func boolean(field func(*settings) *bool) variable {
	return variable{
		boolean: true,
		get:     func(s *settings) sqltypes.Value { return argument.Bool(*field(s)) },
		set: func(s *settings, name string, v sqltypes.Value) (err error) {
			*field(s), err = parseBool(name, v)
			return err
		},
	}
}

func integer(least, most int64, field func(*settings) *int64) variable {
	return variable{
		get: func(s *settings) sqltypes.Value { return sqltypes.NewInt64(*field(s)) },
		set: func(s *settings, name string, v sqltypes.Value) (err error) {
			*field(s), err = parseInteger(name, v, least, most)
			return err
		},
	}
}

// readOnly describes the server. Its value is ON, OFF, a number or text.
func readOnly(text string) variable {
	v, current := variable{}, settingValue(text)
	v.boolean = text == "ON" || text == "OFF"
	if v.boolean {
		current = argument.Bool(text == "ON")
	}
	v.get = func(*settings) sqltypes.Value { return current }
	return v
}

// readOnlyText is readOnly for text that may look like a switch or a number.
func readOnlyText(text string) variable {
	return variable{get: func(*settings) sqltypes.Value { return sqltypes.NewVarChar(text) }}
}

// fixed is a setting of MySQL's of which monosql has only one value.
func fixed(text string) variable {
	v := readOnly(text)
	v.set = func(s *settings, name string, to sqltypes.Value) error {
		if on, err := parseBool(name, to); v.boolean && err == nil {
			to = argument.Bool(on)
		}
		if !strings.EqualFold(to.ToString(), v.get(s).ToString()) {
			return sqlerr.Unsupported("any value of %s but %s", name, text)
		}
		return nil
	}
	return v
}
