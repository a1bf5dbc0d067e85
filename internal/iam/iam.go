// Package iam writes the least IAM policy for a role in one database.
package iam

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/monosql/monosql/internal/schema"
)

// Role is a kind of client. Each may do all that the one before it may.
type Role string

// The roles.
const (
	ReadOnly Role = "readonly"
	App      Role = "app"
	Migrate  Role = "migrate"
)

// A transaction has no permission of its own: each of its actions takes that of the plain call.
var (
	reads    = []string{"GetItem", "BatchGetItem", "Query", "Scan"}
	writes   = []string{"PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"}
	checks   = []string{"ConditionCheckItem"}
	inspects = []string{"DescribeTable", "ListTagsOfResource", "DescribeContinuousBackups", "DescribeTimeToLive"}
	manages  = []string{"CreateTable", "UpdateTable", "DeleteTable", "TagResource", "UntagResource", "UpdateContinuousBackups", "UpdateTimeToLive"}
)

// Scope is what a policy covers. An empty Region or Account means any.
type Scope struct {
	Region, Account, Database string
}

type statement struct {
	Sid, Effect      string
	Action, Resource []string
}

// Policy returns a policy document, as indented JSON.
func Policy(role Role, scope Scope) ([]byte, error) {
	if err := scope.validate(); err != nil {
		return nil, err
	}
	// An escaped name has no dot, so this matches no other database. It does match indexes.
	tables := scope.arn(schema.Escape(scope.Database) + ".*")
	statements := []statement{newStatement("Read", "Allow", reads, tables)}
	write := newStatement("Write", "Allow", slices.Concat(writes, checks), tables)
	switch role {
	case ReadOnly:
	case App:
		statements = append(statements, write, newStatement("KeepSchema", "Deny", writes, scope.arn(schema.CatalogTable(scope.Database))))
	case Migrate:
		statements = append(statements, write, newStatement("ChangeSchema", "Allow", slices.Concat(inspects, manages), tables))
	default:
		return nil, fmt.Errorf("the role must be %s, %s or %s, not %q", App, ReadOnly, Migrate, role)
	}
	return json.MarshalIndent(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", statements}, "", "  ")
}

func newStatement(id, effect string, actions []string, resources ...string) statement {
	s := statement{Sid: id, Effect: effect, Resource: resources}
	for _, action := range actions {
		s.Action = append(s.Action, "dynamodb:"+action)
	}
	return s
}

var (
	regionPattern  = regexp.MustCompile(`^[a-z0-9-]*$`)
	accountPattern = regexp.MustCompile(`^(\d{12})?$`)
)

// validate keeps wildcards and policy variables out of the resources.
func (s Scope) validate() error {
	switch {
	case s.Database == "":
		return errors.New("the DSN must name a database")
	case !regionPattern.MatchString(s.Region):
		return fmt.Errorf("%q is not a region", s.Region)
	case !accountPattern.MatchString(s.Account):
		return fmt.Errorf("an account's id has 12 digits, unlike %q", s.Account)
	}
	return nil
}

func (s Scope) arn(table string) string {
	partition := "aws"
	for prefix, name := range map[string]string{"cn-": "aws-cn", "us-gov-": "aws-us-gov", "eusc-": "aws-eusc"} {
		if strings.HasPrefix(s.Region, prefix) {
			partition = name
		}
	}
	return fmt.Sprintf("arn:%s:dynamodb:%s:%s:table/%s", partition, cmp.Or(s.Region, "*"), cmp.Or(s.Account, "*"), table)
}
