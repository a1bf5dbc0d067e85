package store

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/monosql/monosql/internal/dynamo/attr"
)

// reply is the body of a successful data call, whichever it was.
type reply struct {
	// items holds the item of a GetItem or a write, the page of a Query or
	// Scan, or those of a batch. TransactGetItems leaves nil for an absent one.
	items          []attr.Item
	lastKey        attr.Item
	count, scanned int
	units          float64
	// unprocessed holds the keys, or for puts the items, that a batch left undone.
	// It has a nil for each PartiQL statement that was throttled.
	unprocessed []attr.Item
	// failures holds the errors of PartiQL statements, by position.
	failures map[int]*statementError
	// sink, if set, takes a page's items.
	sink Sink
}

// directDecoder decodes replies straight into attr items. By BenchmarkDecoders,
// a page of 1,000 items takes a quarter of the CPU time that it does by way of
// the SDK's types. A single item gains nothing, and comes this way so that replies
// have one decoder. It sits just inside the SDK's own decoder, which still
// handles errors, and outside its checksum.
var directDecoder = middleware.DeserializeMiddlewareFunc("monosql:DirectDecoder", func(
	ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
) (middleware.DeserializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleDeserialize(ctx, in)
	c := callIn(ctx)
	response, ok := out.RawResponse.(*smithyhttp.Response)
	if err != nil || c == nil || !ok || response.StatusCode != http.StatusOK {
		return out, metadata, err
	}
	err = c.reply.decode(response.Body, response.ContentLength)
	_ = response.Body.Close()
	response.Body, response.ContentLength = http.NoBody, 0
	return out, metadata, err
})

// decode fills r from a JSON body of a length, which is negative if it is unknown. It reads to the end, where the checksum is checked.
func (r *reply) decode(body io.Reader, length int64) error {
	*r = reply{sink: r.sink}
	d := &decoder{body: newInflow(body, length)}
	defer d.body.release()
	d.texts.Expected = d.body.unread / 2
	d.readOn(0, portion)
	d.Object(func(field string) {
		switch field {
		case "Count":
			r.count = int(d.Float64())
		case "ScannedCount":
			r.scanned = int(d.Float64())
		case "ConsumedCapacity":
			r.decodeCapacity(d)
		case "Items":
			r.decodePage(d)
			d.readAll()
		default:
			r.decodeWhole(d, strings.Clone(field))
		}
	})
	if d.Failed() && !d.body.ended {
		d.body.advance(0, toEnd) // The body may have been damaged on its way.
	}
	d.readAll()
	if d.body.err != nil {
		return fmt.Errorf("reading the reply: %w", d.body.err)
	}
	if err := d.Finish(); err != nil {
		return fmt.Errorf("decoding the reply: %w", err)
	}
	return nil
}

// decodeWhole reads a field that may be long, and that is not decoded in portions.
func (r *reply) decodeWhole(d *decoder, field string) {
	d.readAll()
	switch field {
	case "Item", "Attributes":
		r.items = append(r.items, d.item())
	case "Responses":
		r.decodeResponses(d)
	case "UnprocessedKeys", "UnprocessedItems":
		r.decodeUnprocessed(d)
	case "LastEvaluatedKey":
		r.lastKey = d.item()
	default:
		d.Skip()
	}
}

func (r *reply) decodePage(d *decoder) {
	d.expectMany()
	if r.sink == nil {
		d.Array(func() {
			d.pushPageItem()
			r.items = append(r.items, d.finish(0))
		})
		return
	}
	r.sink.Begin(0)
	first := true
	d.Array(func() {
		if d.pushPageItem(); first {
			// The others are taken to be about as long.
			r.sink.Begin(1 + d.left()/(d.longest+1)*9/8)
			first = false
		}
		r.sink.Add(d.open)
		d.open = d.open[:0]
	})
}

func (r *reply) decodeResponses(d *decoder) {
	d.expectMany()
	if d.Peek() == '{' {
		d.Object(func(string) {
			size := d.left()
			d.Array(func() {
				if r.items = append(r.items, d.item()); len(r.items) == 1 {
					// The others are taken to be about as long.
					others := min(d.left()/(size-d.left()+1), MaxBatchGet)
					r.items = slices.Grow(r.items, others)
					d.items.Expect(others * len(r.items[0]))
				}
			})
		})
		return
	}
	r.items = make([]attr.Item, 0, maxStatements)
	d.Array(func() {
		var item attr.Item
		if !d.Null() {
			item = r.decodeResponse(d)
		}
		r.items = append(r.items, item)
	})
}

// decodeResponse reads the answer to one statement of a batch, or one read of a transaction.
func (r *reply) decodeResponse(d *decoder) (item attr.Item) {
	d.Object(func(field string) {
		switch field {
		case "Item":
			item = d.item()
		case "TableName":
			d.Text() // This is faster than Skip.
		case "Error":
			r.decodeFailure(d)
		default:
			d.Skip()
		}
	})
	return item
}

// decodeUnprocessed reads the remainder of a batch, which names one table.
func (r *reply) decodeUnprocessed(d *decoder) {
	add := func() { r.unprocessed = append(r.unprocessed, d.item()) }
	d.Object(func(string) {
		if d.Peek() == '{' {
			d.field("Keys", func() { d.Array(add) })
			return
		}
		d.Array(func() {
			d.Object(func(string) { d.Object(func(string) { add() }) })
		})
	})
}

func (r *reply) decodeCapacity(d *decoder) {
	add := func() { d.field("CapacityUnits", func() { r.units += d.Float64() }) }
	if d.Peek() == '[' {
		d.Array(add)
	} else {
		add()
	}
}
