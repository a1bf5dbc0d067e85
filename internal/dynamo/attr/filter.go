package attr

// Filter is a FilterExpression as a plain value: a test of one attribute, or a junction of Parts.
type Filter struct {
	Test  FilterTest
	Name  string
	Value Value
	Parts []*Filter
}

// FilterTest is what a Filter tests.
type FilterTest uint8

// The tests. OtherKind holds unless the attribute is there and has the Kind of the Value.
const (
	All FilterTest = iota
	Any
	Exists
	Missing
	OtherKind
	BeginsWith
	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)
