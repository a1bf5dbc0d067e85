package store

import "testing"

func hasTurn(w getWaiter) bool {
	select {
	case <-w.batch.ready:
		return true
	default:
		return false
	}
}

func TestABatchWaitsOnlyForTheCallersWhoAreAboutToWake(t *testing.T) {
	var g getBatcher
	g.reads.Store(batchThreshold + 1)
	join := func(id int) getWaiter {
		w, _ := g.join(Source{Table: "hot"}, at("hot", id, 1).Key)
		return w
	}
	first := join(1)
	if !hasTurn(first) {
		t.Fatal("the first batch had to wait")
	}
	join(1)
	join(2)
	g.awaitTurn(t.Context(), first)
	g.leave(first.batch) // One caller gives up before the reply.
	g.finish(first.batch)

	g.leave(first.batch)
	second := join(3)
	if hasTurn(second) {
		t.Error("a batch had its turn before the last caller woke")
	}
	if g.leave(first.batch); !hasTurn(second) {
		t.Error("a batch had to wait after the last caller woke")
	}
}
