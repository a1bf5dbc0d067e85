package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/monosql/monosql/internal/attr"
	"github.com/monosql/monosql/internal/sqlerr"
)

// makerTag is the tag by which a table's maker knows it again.
const makerTag = "monosql:id"

// ErrForeignTable is the cause of an error for a table that another made.
var ErrForeignTable = errors.New("the DynamoDB table belongs to something else")

// KeyAttribute is one attribute of a table's or an index's key.
type KeyAttribute struct {
	Name string
	Kind attr.Kind
}

// IndexSpec describes a global secondary index.
type IndexSpec struct {
	Name string
	// Key is the partition key, and then the sort key if there is one.
	Key      []KeyAttribute
	KeysOnly bool
}

// TableSpec describes a table, which is billed on demand.
type TableSpec struct {
	Name    string
	Key     []KeyAttribute
	Indexes []IndexSpec
	// Maker is kept in a tag. If it is empty, any table of this name and key will do.
	Maker string
}

// CreateTable makes a table and waits until it is active. It may be repeated.
func (s *Store) CreateTable(ctx context.Context, spec TableSpec) error {
	input := spec.input()
	return poll(ctx, func() (bool, error) {
		err := s.change(ctx, "CreateTable", spec.Name, func(ctx context.Context, c *dynamodb.Client) error {
			_, err := c.CreateTable(ctx, input)
			return err
		})
		if isInUse(err) {
			return s.recognize(ctx, spec)
		}
		if err != nil {
			return false, err
		}
		// DescribeTable can lag behind CreateTable, so absence means nothing yet.
		grace := s.Backoff().deadline
		var gone bool
		err = s.await(ctx, spec.Name, func(t *types.TableDescription) bool {
			gone = t == nil && time.Now().After(grace)
			return gone || t != nil && isActive(t)
		})
		return !gone, err
	})
}

// recognize reports whether the table that has spec's name is ready for use as spec's.
func (s *Store) recognize(ctx context.Context, spec TableSpec) (bool, error) {
	t, err := s.describe(ctx, spec.Name)
	if err != nil || t == nil || t.TableStatus == types.TableStatusCreating || t.TableStatus == types.TableStatusDeleting {
		return false, err
	}
	ours, err := s.madeBy(ctx, t, spec.Maker)
	if err != nil {
		return false, err
	}
	sameKey := slices.EqualFunc(t.KeySchema, spec.Key, func(have types.KeySchemaElement, want KeyAttribute) bool {
		return aws.ToString(have.AttributeName) == want.Name
	})
	if !ours || !sameKey {
		return false, sqlerr.StorageFailure.Wrap(ErrForeignTable, "DynamoDB has a table named %s that monosql did not make", spec.Name)
	}
	return isActive(t), nil
}

// DeleteTable deletes a table, if it exists, and waits until it is gone. If
// maker is not empty, a table that lacks that tag is left alone.
func (s *Store) DeleteTable(ctx context.Context, name, maker string) error {
	var id *string
	return poll(ctx, func() (bool, error) {
		t, err := s.describe(ctx, name)
		switch {
		case err != nil || t == nil || id != nil && *id != aws.ToString(t.TableId):
			return true, err
		case t.TableStatus == types.TableStatusCreating || t.TableStatus == types.TableStatusDeleting:
			return false, nil
		}
		if ours, err := s.madeBy(ctx, t, maker); err != nil || !ours {
			return true, err
		}
		id = t.TableId
		err = s.change(ctx, "DeleteTable", name, func(ctx context.Context, c *dynamodb.Client) error {
			_, err := c.DeleteTable(ctx, &dynamodb.DeleteTableInput{TableName: &name})
			return err
		})
		if isInUse(err) || errors.Is(err, ErrNoTable) {
			err = nil
		}
		return false, err
	})
}

// CreateIndex adds an index to a table and waits until it is active. It may be repeated.
func (s *Store) CreateIndex(ctx context.Context, table string, spec IndexSpec) error {
	index := spec.description()
	return s.changeIndex(ctx, spec.Name, true, &dynamodb.UpdateTableInput{
		TableName: &table, AttributeDefinitions: define(nil, spec.Key),
		GlobalSecondaryIndexUpdates: []types.GlobalSecondaryIndexUpdate{{Create: &types.CreateGlobalSecondaryIndexAction{
			IndexName: index.IndexName, KeySchema: index.KeySchema, Projection: index.Projection,
		}}},
	})
}

// DeleteIndex deletes an index, if it exists, and waits until it is gone.
func (s *Store) DeleteIndex(ctx context.Context, table, name string) error {
	return s.changeIndex(ctx, name, false, &dynamodb.UpdateTableInput{
		TableName:                   &table,
		GlobalSecondaryIndexUpdates: []types.GlobalSecondaryIndexUpdate{{Delete: &types.DeleteGlobalSecondaryIndexAction{IndexName: &name}}},
	})
}

// changeIndex sends the update until the table shows its effect. DynamoDB
// refuses a repeated update, so a failure counts only if it still shows none.
func (s *Store) changeIndex(ctx context.Context, name string, wanted bool, update *dynamodb.UpdateTableInput) error {
	table := *update.TableName
	var failure error
	sent := false
	return poll(ctx, func() (bool, error) {
		t, err := s.describe(ctx, table)
		if err != nil {
			return false, err
		}
		if t == nil {
			return false, sqlerr.NoSuchTable.Wrap(ErrNoTable, "DynamoDB has no table named %s", table)
		}
		status := indexStatus(t, name)
		switch {
		case wanted && status == types.IndexStatusActive, !wanted && status == "":
			return true, nil
		case sent, wanted && status != "", status == types.IndexStatusDeleting:
			return false, nil
		case failure != nil:
			return false, failure
		}
		err = s.change(ctx, "UpdateTable", table, func(ctx context.Context, c *dynamodb.Client) error {
			_, err := c.UpdateTable(ctx, update)
			return err
		})
		if sent = err == nil; !isInUse(err) {
			failure = err
		}
		return false, nil
	})
}

// TableNames lists every table in the region.
func (s *Store) TableNames(ctx context.Context) ([]string, error) {
	var names []string
	for input := new(dynamodb.ListTablesInput); ; {
		var page *dynamodb.ListTablesOutput
		err := s.Control(ctx, "ListTables", "", func(ctx context.Context, c *dynamodb.Client) (err error) {
			page, err = c.ListTables(ctx, input)
			return err
		})
		if err != nil {
			return nil, err
		}
		names = append(names, page.TableNames...)
		if input.ExclusiveStartTableName = page.LastEvaluatedTableName; page.LastEvaluatedTableName == nil {
			return names, nil
		}
	}
}

// change is Control for the calls of which DynamoDB runs only so many at once.
func (s *Store) change(ctx context.Context, operation, table string, send func(context.Context, *dynamodb.Client) error) error {
	for retry := s.Backoff(); ; {
		err := s.Control(ctx, operation, table, send)
		if _, busy := errors.AsType[*types.LimitExceededException](err); !busy || !retry.after(ctx, throttled) {
			return err
		}
	}
}

// describe returns nil for a table that does not exist.
func (s *Store) describe(ctx context.Context, name string) (*types.TableDescription, error) {
	var t *types.TableDescription
	err := s.Control(ctx, "DescribeTable", name, func(ctx context.Context, c *dynamodb.Client) error {
		out, err := c.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &name})
		if err == nil {
			t = out.Table
		}
		return err
	})
	if errors.Is(err, ErrNoTable) {
		return nil, nil
	}
	return t, err
}

func (s *Store) await(ctx context.Context, name string, ready func(*types.TableDescription) bool) error {
	return poll(ctx, func() (bool, error) {
		t, err := s.describe(ctx, name)
		return err == nil && ready(t), err
	})
}

func (s *Store) madeBy(ctx context.Context, t *types.TableDescription, maker string) (bool, error) {
	found := maker == ""
	for input := (&dynamodb.ListTagsOfResourceInput{ResourceArn: t.TableArn}); !found; {
		var page *dynamodb.ListTagsOfResourceOutput
		err := s.Control(ctx, "ListTagsOfResource", aws.ToString(t.TableName), func(ctx context.Context, c *dynamodb.Client) (err error) {
			page, err = c.ListTagsOfResource(ctx, input)
			return err
		})
		if err != nil {
			return false, err
		}
		found = slices.ContainsFunc(page.Tags, func(tag types.Tag) bool {
			return aws.ToString(tag.Key) == makerTag && aws.ToString(tag.Value) == maker
		})
		if input.NextToken = page.NextToken; page.NextToken == nil {
			break
		}
	}
	return found, nil
}

// poll repeats step until it is done or fails. It starts far faster than the
// SDK's waiters, and has no deadline of its own: an index can take hours.
func poll(ctx context.Context, step func() (done bool, err error)) error {
	for pause := time.Duration(0); ; pause = min(pause*3/2+time.Millisecond, 2*time.Second) {
		if done, err := step(); done || err != nil {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Sleep pauses for d, or until ctx is done.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func isInUse(err error) bool {
	_, ok := errors.AsType[*types.ResourceInUseException](err)
	return ok
}

func isActive(t *types.TableDescription) bool {
	return t.TableStatus != types.TableStatusCreating && t.TableStatus != types.TableStatusDeleting &&
		!slices.ContainsFunc(t.GlobalSecondaryIndexes, func(index types.GlobalSecondaryIndexDescription) bool {
			return index.IndexStatus == types.IndexStatusCreating
		})
}

func indexStatus(t *types.TableDescription, name string) types.IndexStatus {
	for _, index := range t.GlobalSecondaryIndexes {
		if aws.ToString(index.IndexName) == name {
			return index.IndexStatus
		}
	}
	return ""
}

func (spec TableSpec) input() *dynamodb.CreateTableInput {
	input := &dynamodb.CreateTableInput{
		TableName: &spec.Name, BillingMode: types.BillingModePayPerRequest,
		KeySchema: keySchema(spec.Key), AttributeDefinitions: define(nil, spec.Key),
	}
	for _, index := range spec.Indexes {
		input.GlobalSecondaryIndexes = append(input.GlobalSecondaryIndexes, index.description())
		input.AttributeDefinitions = define(input.AttributeDefinitions, index.Key)
	}
	if spec.Maker != "" {
		input.Tags = []types.Tag{{Key: new(makerTag), Value: &spec.Maker}}
	}
	return input
}

func (spec IndexSpec) description() types.GlobalSecondaryIndex {
	projection := &types.Projection{ProjectionType: types.ProjectionTypeAll}
	if spec.KeysOnly {
		projection.ProjectionType = types.ProjectionTypeKeysOnly
	}
	return types.GlobalSecondaryIndex{IndexName: &spec.Name, KeySchema: keySchema(spec.Key), Projection: projection}
}

func keySchema(key []KeyAttribute) []types.KeySchemaElement {
	roles := []types.KeyType{types.KeyTypeHash, types.KeyTypeRange}
	elements := make([]types.KeySchemaElement, len(key))
	for i, a := range key {
		elements[i] = types.KeySchemaElement{AttributeName: &a.Name, KeyType: roles[i]}
	}
	return elements
}

// define adds those of a key's attributes that are not defined yet.
func define(defined []types.AttributeDefinition, key []KeyAttribute) []types.AttributeDefinition {
	for _, a := range key {
		if !slices.ContainsFunc(defined, func(d types.AttributeDefinition) bool { return *d.AttributeName == a.Name }) {
			defined = append(defined, types.AttributeDefinition{AttributeName: &a.Name, AttributeType: types.ScalarAttributeType(a.Kind.String())})
		}
	}
	return defined
}
