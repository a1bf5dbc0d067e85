// Command monosql works with monosql databases from a terminal.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// root is the command to which each file's init function adds a subcommand.
// Each subcommand decides for itself what an interrupt means.
var root = &cobra.Command{
	Use:           "monosql",
	Short:         "MySQL's dialect on DynamoDB",
	SilenceUsage:  true,
	SilenceErrors: true,
}

func main() {
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "monosql:", err)
		os.Exit(1)
	}
}
