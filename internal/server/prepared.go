package server

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"vitess.io/vitess/go/mysql"
	"vitess.io/vitess/go/sqltypes"
	querypb "vitess.io/vitess/go/vt/proto/query"

	"github.com/monosql/monosql/internal/session"
	"github.com/monosql/monosql/internal/sql/argument"
	"github.com/monosql/monosql/internal/sql/sqlerr"
	"github.com/monosql/monosql/internal/sql/syntax"
	"github.com/monosql/monosql/internal/sql/value"
)

// The limits on one connection's prepared statements. The count is MySQL's for a whole server.
const (
	maxPrepared      = 16382
	maxPreparedBytes = syntax.MaxStatementBytes
)

// preparedStatements are those of one connection.
type preparedStatements struct {
	byID map[uint32]*preparedStatement
	// textBytes, longBytes and treeBytes are totals over byID.
	textBytes, longBytes int
	treeBytes            int64
	// withheld is the capability that vitess is not shown while it reads a statement to prepare.
	withheld uint32
}

// bytes returns the memory that they take. An argument that comes in parts grows by copying.
func (p *preparedStatements) bytes() int64 { return p.treeBytes + 2*int64(p.longBytes) }

type preparedStatement struct {
	text session.Text
	// longBytes counts the arguments that were sent ahead of the next execution.
	longBytes int
}

func (c *connection) prepare(sql string) (fields []*querypb.Field, parameters uint16, err error) {
	p := &c.prepared
	c.protocol.Capabilities |= p.withheld
	if len(p.byID) >= maxPrepared || p.textBytes+len(sql) > maxPreparedBytes {
		return nil, 0, sqlerr.TooManyPrepared.New("A connection can have %d prepared statements, of %d bytes in all: close some", maxPrepared, maxPreparedBytes)
	}
	err = c.command(func(ctx context.Context) error {
		text, columns, err := c.session.Prepare(ctx, sql)
		if err != nil {
			return err
		}
		if text.Parsed.NumArgs > math.MaxUint16 {
			return errManyPlaceholders
		}
		if err := c.preparedLoan.Grow(text.Bytes()); err != nil {
			return err
		}
		if p.byID == nil {
			p.byID = map[uint32]*preparedStatement{}
		}
		// The statement is stored under the id that vitess is about to give it.
		p.byID[c.protocol.StatementID+1] = &preparedStatement{text: text}
		p.textBytes += len(text.SQL)
		p.treeBytes += text.Bytes()
		fields, parameters = c.encoding().fields(columns), uint16(text.Parsed.NumArgs)
		return nil
	})
	return fields, parameters, err
}

// intercept sees each command before vitess does, to correct what vitess would get wrong and to note what it would not pass on.
func (c *connection) intercept(command []byte) error {
	const idEnd = 5 // A command on a prepared statement has its code, and then the id.
	switch {
	case len(command) == 0:
	case command[0] == mysql.ComResetConnection:
		// Vitess's answer to a reset says that autocommit is off, and its answer to a ping tells the truth.
		c.reset()
		command[0] = mysql.ComPing
	case command[0] == mysql.ComPrepare:
		// Vitess would split the text by its own grammar.
		c.prepared.withheld = c.protocol.Capabilities & mysql.CapabilityClientMultiStatements
		c.protocol.Capabilities &^= c.prepared.withheld
	case len(command) >= idEnd:
		return c.track(command[0], binary.LittleEndian.Uint32(command[1:]), command[idEnd:])
	}
	return nil
}

// track follows a command that may be on a prepared statement.
func (c *connection) track(code byte, id uint32, rest []byte) error {
	p := &c.prepared
	statement := p.byID[id]
	if statement == nil {
		return nil
	}
	switch data := c.protocol.PrepareData[id]; code {
	case mysql.ComStmtSendLongData:
		statement.longBytes += len(rest)
		p.longBytes += len(rest)
		if p.longBytes > c.server.config.Limits.Packet {
			return errPacketTooLarge
		}
		return nil
	case mysql.ComStmtExecute:
		markUnsigned(rest, int(data.ParamsCount))
	case mysql.ComStmtReset:
		// Vitess would leave nil entries, and fail on them at the next long argument.
		clear(data.BindVars)
	case mysql.ComStmtClose:
		p.textBytes -= len(statement.text.SQL)
		p.treeBytes -= statement.text.Bytes()
		delete(p.byID, id)
	default:
		return nil
	}
	p.longBytes -= statement.longBytes
	statement.longBytes = 0
	return nil
}

// markUnsigned respells the flag of each unsigned argument as that of an
// unsigned column, which is what vitess looks for. It would read 255 as -1.
func markUnsigned(execute []byte, parameters int) {
	const cursorAndCount, unsignedArgument = 5, 0x80
	hasTypes := cursorAndCount + (parameters+7)/8 // It follows the bitmap of NULLs.
	if len(execute) <= hasTypes+2*parameters || execute[hasTypes] != 1 {
		return
	}
	for i := range parameters {
		flags := &execute[hasTypes+2*i+2]
		if *flags&unsignedArgument != 0 {
			*flags = byte(querypb.MySqlFlag_UNSIGNED_FLAG)
		}
	}
}

func (c *connection) arguments(data *mysql.PrepareData) (session.Arguments, error) {
	values := make(value.Row, data.ParamsCount)
	for i := range values {
		bound := data.BindVars["v"+strconv.Itoa(i+1)]
		var ok bool
		// Vitess calls a BLOB text unless it has a flag that only columns have.
		isBlob := querypb.Type(data.ParamsType[i]) == sqltypes.Text
		if values[i], ok = c.bindArgument(sqltypes.MakeTrusted(bound.GetType(), bound.GetValue()), isBlob); !ok {
			return session.Arguments{}, sqlerr.WrongArguments.New("Argument %d is not a valid %s", i+1, bound.GetType())
		}
	}
	return session.Arguments{Values: values}, nil
}

var decimalPattern = regexp.MustCompile(`^-?\d{1,65}(\.\d{1,30})?$`)

// bindArgument returns the value that the driver would make of the same thing.
func (c *connection) bindArgument(v sqltypes.Value, isBlob bool) (_ sqltypes.Value, ok bool) {
	switch kind := v.Type(); {
	case kind == sqltypes.Null, kind == sqltypes.Int64, kind == sqltypes.Uint64:
		return v, true
	case kind == sqltypes.Float64:
		f, err := strconv.ParseFloat(v.RawStr(), 64)
		v, ok = argument.Float(f)
		return v, ok && err == nil
	case kind == sqltypes.Decimal && decimalPattern.Match(v.Raw()):
		return v, true
	case sqltypes.IsDateOrTime(kind):
		return sqltypes.NewVarChar(digitsPattern.ReplaceAllStringFunc(v.RawStr(), padField(kind))), true
	default:
		return c.session.StringArgument(v.Raw(), isBlob), true
	}
}

var digitsPattern = regexp.MustCompile(`\d+`)

// padField returns a function for the fields of one date or time in turn, which vitess spells as in 987-6-5 4:3:2.
func padField(kind sqltypes.Type) func(string) string {
	width := 4
	if kind == sqltypes.Time {
		width = 2
	}
	return func(digits string) string {
		digits, width = fmt.Sprintf("%0*s", width, digits), 2
		return digits
	}
}
