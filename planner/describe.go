package planner

import "strings"

func list[T any](items []T, separator string, text func(T) string) string {
	return strings.Join(mapped(items, text), separator)
}

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
