// Package otelmonosql reports monosql's statements to OpenTelemetry.
//
//	config, err := monosql.ParseDSN(dsn)
//	config.Tracer = otelmonosql.NewTracer(otel.GetTracerProvider())
//	connector, err := monosql.NewConnector(config)
//	db := sql.OpenDB(connector)
//
// A statement is a span under the caller's, and each attempt at a DynamoDB
// request is a span under that. Both carry their capacity units. A span has no
// literal and no argument unless Config.TraceValues is set, and it has an
// error's number but never its message, which may quote a value.
package otelmonosql

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/aws/smithy-go"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.40.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/monosql/monosql"
)

// The attributes that OpenTelemetry's conventions lack.
const (
	RequestsKey   = attribute.Key("monosql.requests")
	RetriesKey    = attribute.Key("monosql.retries")
	ReadUnitsKey  = attribute.Key("monosql.read_units")
	WriteUnitsKey = attribute.Key("monosql.write_units")
	// RowsKey counts the rows that a statement returned or affected.
	RowsKey = attribute.Key("monosql.rows")
	// ItemsKey counts the items that a request sent or read.
	ItemsKey = attribute.Key("monosql.items")
	// RetryKey is true on every attempt at a request but the first.
	RetryKey = attribute.Key("monosql.retry")
)

// maxQueryText keeps a bulk INSERT from making a span too large to export.
const maxQueryText = 4 << 10

// NewTracer returns a tracer for monosql.Config.
func NewTracer(provider trace.TracerProvider) monosql.Tracer {
	return tracer{provider.Tracer("github.com/monosql/monosql/otelmonosql", trace.WithSchemaURL(semconv.SchemaURL))}
}

type tracer struct{ spans trace.Tracer }

func (t tracer) TraceStart(ctx context.Context, start monosql.TraceStart) context.Context {
	operation := operationOf(start.SQL)
	ctx, span := t.spans.Start(ctx, operation, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		semconv.DBSystemNameKey.String("monosql"), semconv.DBNamespace(start.Database), semconv.DBOperationName(operation),
		semconv.DBQueryText(strings.ToValidUTF8(start.SQL[:min(len(start.SQL), maxQueryText)], "")),
	))
	for i, arg := range start.Args {
		span.SetAttributes(attribute.String("db.query.parameter."+strconv.Itoa(i), strings.ToValidUTF8(arg, "\uFFFD")))
	}
	return ctx
}

// operationOf returns a statement's first word.
func operationOf(sql string) string {
	const longest = len("savepoint")
	sql = strings.TrimLeft(sql, "( \t\r\n")
	end := strings.IndexFunc(sql, func(c rune) bool { return !unicode.IsLetter(c) })
	if end < 0 {
		end = len(sql)
	}
	if end == 0 || end > longest {
		return "SQL"
	}
	return strings.ToUpper(sql[:end])
}

func (t tracer) TraceRequest(ctx context.Context, request monosql.Request) {
	now := time.Now()
	_, span := t.spans.Start(ctx, "DynamoDB."+request.Operation,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(now.Add(-request.Duration)), trace.WithAttributes(
			semconv.DBSystemNameAWSDynamoDB, semconv.DBOperationName(request.Operation), semconv.AWSDynamoDBTableNames(request.Table),
			ItemsKey.Int(request.Items), RetryKey.Bool(request.Retry),
			ReadUnitsKey.Float64(request.ReadUnits), WriteUnitsKey.Float64(request.WriteUnits),
		))
	if request.Index != "" {
		span.SetAttributes(semconv.AWSDynamoDBIndexName(request.Index))
	}
	// A refused request is often part of a statement that succeeds, so its status stays unset.
	if request.Err != nil {
		span.SetAttributes(semconv.ErrorTypeKey.String(errorType(request.Err)))
	}
	span.End(trace.WithTimestamp(now))
}

func (tracer) TraceEnd(ctx context.Context, end monosql.TraceEnd) {
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(
		RowsKey.Int64(end.Rows), RequestsKey.Int(end.Requests), RetriesKey.Int(end.Retries),
		ReadUnitsKey.Float64(end.ReadUnits), WriteUnitsKey.Float64(end.WriteUnits),
	)
	if end.Err != nil {
		span.SetAttributes(semconv.ErrorTypeKey.String(errorType(end.Err)))
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

// errorType is MySQL's number, DynamoDB's exception, or else the kind of Go error.
func errorType(err error) string {
	if failure, ok := errors.AsType[*monosql.Error](err); ok {
		return strconv.Itoa(int(failure.Number))
	}
	if exception, ok := errors.AsType[smithy.APIError](err); ok {
		return exception.ErrorCode()
	}
	for _, stop := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, stop) {
			return stop.Error()
		}
	}
	return fmt.Sprintf("%T", err)
}
