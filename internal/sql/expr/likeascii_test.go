package expr

import (
	"math/rand/v2"
	"testing"

	"vitess.io/vitess/go/mysql/collations/colldata"

	"github.com/monosql/monosql/internal/sql/value"
)

func TestASCIIPatternsMatchAsVitessDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	textOf := func(alphabet string) (text []byte) {
		for range random.IntN(6) {
			text = append(text, alphabet[random.IntN(len(alphabet))])
		}
		return text
	}
	for _, name := range []string{"utf8mb4_0900_ai_ci", "utf8mb4_0900_bin", "utf8mb3_general_ci", "utf8mb4_unicode_ci", "utf8mb4_tr_0900_ai_ci", "binary"} {
		collation := colldata.Lookup(value.Collations.LookupByName(name))
		for range 20_000 {
			pattern, text := textOf("aAiI \x01%%_"), textOf("aAiI \x01\x02%_\\")
			if got := newASCIIPattern(collation, pattern, '\\').match(text); got != collation.Wildcard(pattern, '_', '%', '\\').Match(text) {
				t.Fatalf("%s: %q LIKE %q gave %v", name, text, pattern, got)
			}
		}
	}
}
