package sqlgen

import "strings"

// mysqlFault names the fault by which MySQL failed on a statement that the subject
// answered, or is empty. The generator avoids those that give a wrong answer.
func (o outcome) mysqlFault() string {
	if o.got.Err != nil || o.want.Err == nil {
		return ""
	}
	switch message := o.want.Err.Error(); {
	case strings.Contains(message, "#sql"):
		return "it fails on a temporary table of its own"
	case strings.Contains(message, "(utf8mb4_0900_bin,COERCIBLE)") && strings.Contains(message, "(latin1_swedish_ci,IMPLICIT)"):
		return "it converts a literal to latin1 in some places only"
	}
	return ""
}
