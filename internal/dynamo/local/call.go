package local

import (
	"math"
	"time"

	"github.com/monosql/monosql/internal/dynamo/attr"
	"github.com/monosql/monosql/internal/dynamo/local/expression"
	"github.com/monosql/monosql/internal/dynamo/local/table"
	"github.com/monosql/monosql/internal/dynamo/local/wire"
)

var itemCalls = map[string]func(*call) error{
	"GetItem":            (*call).getItem,
	"PutItem":            func(c *call) error { return c.writeItem(actionPut) },
	"UpdateItem":         func(c *call) error { return c.writeItem(actionUpdate) },
	"DeleteItem":         func(c *call) error { return c.writeItem(actionDelete) },
	"Query":              (*call).query,
	"Scan":               (*call).scan,
	"BatchGetItem":       (*call).batchGet,
	"BatchWriteItem":     (*call).batchWrite,
	"TransactGetItems":   (*call).transactGet,
	"TransactWriteItems": (*call).transactWrite,

	"ExecuteStatement":      (*call).executeStatement,
	"BatchExecuteStatement": (*call).batchExecuteStatement,
}

const (
	maxSegments    = 1_000_000
	maxTokenLength = 36
)

// call is one request on items, while it is answered.
type call struct {
	*wire.Request
	body   []byte
	engine *Engine
	faults *injector
	// out is inside the reply's object.
	out  *attr.Writer
	bill bill
	used Billed
	// overdraft holds the buckets that a transaction found full. It is nil in other calls.
	overdraft map[bucketID]bool
	// ends, unless it is zero, is when a slow transaction is over.
	ends time.Time
}

// callOnItems writes its reply to out, which is of no use after an error.
func (e *Engine) callOnItems(answer func(*call) error, body []byte, out *attr.Writer) (due time.Time, err error) {
	request, err := wire.Decode(body)
	if err != nil {
		return due, err
	}
	if err := validate(request); err != nil {
		return due, err
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.store == nil {
		return due, errClosed
	}
	c := &call{Request: request, body: body, engine: e, faults: e.faults.Load(), out: out}
	defer func() { e.meter.add(c.used) }()
	c.faults.trimRequest(request)
	c.bill.detail = request.ReturnCapacity.Value
	if err := c.faults.refusal(); err != nil {
		return due, err
	}
	c.out.Open('{')
	if err := answer(c); err != nil {
		return due, err
	}
	c.bill.write(c.out, request.Parts != nil)
	c.out.Close('}')
	return c.ends, c.faults.failure()
}

// validate checks what the API declares about a request and its parts.
func validate(r *wire.Request) error {
	var v wire.Violations
	if r.TableName.Set {
		v.Name("tableName", table.Name(r.TableName.Value))
		if v != nil {
			return v.Err()
		}
	}
	if r.IndexName.Set {
		v.Name("indexName", r.IndexName.Value)
	}
	if r.Token.Set {
		v.Length("clientRequestToken", r.Token.Value, 1, maxTokenLength)
	}
	v.Enum("returnConsumedCapacity", r.ReturnCapacity, detailIndexes, detailTotal, none)
	v.Enum("returnItemCollectionMetrics", r.ReturnMetrics, "SIZE", none)
	v.Enum("returnValues", r.ReturnValues, allNew, updatedOld, allOld, none, updatedNew)
	v.Enum("returnValuesOnConditionCheckFailure", r.ReturnOnFailure, allOld, none)
	v.Enum("select", r.Select, selectSpecific, selectCount, selectAll, selectProjected)
	v.Range("segment", r.Segment, 0, maxSegments-1)
	v.Range("totalSegments", r.TotalSegments, 1, maxSegments)
	if r.KeyCondition.Set && r.Limit.Set && r.Limit.Value < 1 {
		v.Add("", "Limit", "have value greater than or equal to 1")
	} else {
		v.Range("limit", r.Limit, 1, math.MaxInt)
	}
	if v != nil {
		return v.Err()
	}
	for _, part := range r.Parts {
		if err := validate(part); err != nil {
			return err
		}
	}
	return refuseLegacy(r)
}

func refuseLegacy(r *wire.Request) error {
	if r.Legacy == "" {
		return nil
	}
	for _, modern := range []struct {
		name  string
		given bool
	}{
		{"UpdateExpression", r.Update.Set}, {"ConditionExpression", r.Condition.Set}, {"KeyConditionExpression", r.KeyCondition.Set},
		{"FilterExpression", r.Filter.Set}, {"ProjectionExpression", r.Projection.Set},
	} {
		if modern.given {
			return wire.Invalid("Can not use both expression and non-expression parameters in the same request: Non-expression parameters: {%s} Expression parameters: {%s}", r.Legacy, modern.name)
		}
	}
	return wire.Invalid("The embedded engine does not implement the legacy parameter %s; use an expression", r.Legacy)
}

// target is the table that a request, or a part of one, works on, and how.
type target struct {
	*wire.Request
	table *table.Table
	exprs expression.Set
}

func (c *call) target(r *wire.Request) (target, error) { return c.targetBy(expression.Compile, r) }

func (c *call) targetBy(compile func(*wire.Request) (expression.Set, error), r *wire.Request) (t target, err error) {
	if !r.TableName.Set {
		return t, missing("tableName")
	}
	if t.exprs, err = compile(r); err != nil {
		return t, err
	}
	t.Request, t.table = r, c.engine.lookup(table.Name(r.TableName.Value))
	if t.table == nil || !t.table.Usable() {
		return t, c.faults.noTable(errNoTable)
	}
	return t, nil
}

func missing(parameter string) error {
	var v wire.Violations
	v.Require(parameter, false)
	return v.Err()
}

// project writes the part of an item that a projection, if there is one, selects.
func project(out *attr.Writer, record wire.Record, projection *expression.Projection) {
	switch {
	case projection == nil:
		record.Write(out, nil)
	case projection.Nested():
		out.Item(projection.Apply(record.Item(projection.Includes)))
	default:
		record.Write(out, projection.Includes)
	}
}
