package store

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/monosql/monosql/internal/dynamo/attr"
)

// answering returns a store whose every request gets one reply at once.
func answering(reply string) *Store {
	return storeOn(func(r *http.Request) (*http.Response, error) {
		_, err := io.Copy(io.Discard, r.Body)
		return respond(http.StatusOK, reply), err
	}, signed)
}

func repeatedly(b *testing.B, name string, call func(context.Context) error) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := call(b.Context()); err != nil {
				b.Fatal(err)
			}
		}
	})
}

const benchItem = `{"id":{"N":"1234"},"owner":{"N":"1"},"name":{"S":"Customer 1234"},"email":{"S":"customer.1234@example.com"},` +
	`"city":{"S":"City 12"},"balance":{"N":"1500"},"note":{"S":"lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum lorem ipsum"},"$v":{"B":"AAECAwQFBgc="}}`

// BenchmarkEncoders shows what directEncoder saves, in the time of a whole call.
func BenchmarkEncoders(b *testing.B) {
	var sample reply
	if err := sample.decodeText(`{"Item":` + benchItem + `}`); err != nil {
		b.Fatal(err)
	}
	for _, l := range []loader{byBatches, byTransactions} {
		actions := inserts("hot", l.items, 1)
		for i := range actions {
			actions[i].Put = sample.items[0]
		}
		for _, encoder := range []string{"direct", "SDK"} {
			s := answering("{}")
			s.client.watched = encoder == "SDK"
			repeatedly(b, l.name+"/"+encoder, func(ctx context.Context) error { return l.send(ctx, s, actions) })
		}
	}
}

// BenchmarkDecoders shows what directDecoder saves, in the time of a whole call.
func BenchmarkDecoders(b *testing.B) {
	for _, n := range []int{1, 1000} {
		s := answering(`{"Items":[` + strings.Repeat(benchItem+",", n-1) + benchItem + `]}`)
		repeatedly(b, fmt.Sprint(n, "/direct"), func(ctx context.Context) error {
			_, err := s.Page(ctx, Range{Source: Source{Table: "hot"}})
			return err
		})
		repeatedly(b, fmt.Sprint(n, "/SDK"), func(ctx context.Context) error {
			return s.Control(ctx, "Scan", "hot", func(ctx context.Context, c *dynamodb.Client) error {
				page, err := c.Scan(ctx, &dynamodb.ScanInput{TableName: new("hot")})
				for i := 0; err == nil && i < n; i++ {
					attr.FromSDK(page.Items[i])
				}
				return err
			})
		})
	}
}

// BenchmarkLoneRequests shows what a point read and a single write cost the client.
func BenchmarkLoneRequests(b *testing.B) {
	s, action := answering(`{"Item":`+benchItem+`}`), insert(at("hot", 1, 1), 200)
	repeatedly(b, "GetItem", func(ctx context.Context) error { return read(WithGroup(ctx), s) })
	repeatedly(b, "PutItem", func(ctx context.Context) error { return byPuts.send(WithGroup(ctx), s, List{action}) })
}
