// Package history has Porcupine judge a history that `cargo xtask compat cluster` recorded.
package history

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

type operation struct {
	Client           int
	Kind, Key, Value string
	Call, Return     int64
	// Output is nil if no reply came. The operation may then take effect at any later time, or never.
	Output *string
}

// step applies an operation to one key. The empty string stands for no value.
func step(value string, op operation) (output, next string) {
	switch {
	case op.Kind == "read":
		return value, value
	case op.Kind == "write":
		return value, op.Value
	case op.Kind == "lock" && value == "":
		return "OK", op.Value
	case op.Kind == "lock":
		return "", value
	case value == op.Value:
		return "1", ""
	default:
		return "0", value
	}
}

var model = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(operation)
		output, next := step(state.(string), op)
		return op.Output == nil || *op.Output == output, next
	},
	DescribeOperation: func(input, _ any) string {
		op, output := input.(operation), "?"
		if op.Output != nil {
			output = *op.Output
		}
		return op.Kind + "(" + op.Value + ") -> " + output
	},
}

// byKey splits the history. It leaves out the unanswered reads, and the unanswered writes whose
// value nobody saw: those may as well never have happened, and each would double the search.
func byKey(history []operation) map[string][]porcupine.Operation {
	seen := map[string]bool{}
	for _, op := range history {
		if op.Output != nil {
			seen[*op.Output] = true
		}
	}
	keys := map[string][]porcupine.Operation{}
	for _, op := range history {
		if op.Output == nil {
			if op.Kind == "read" || op.Kind == "write" && !seen[op.Value] {
				continue
			}
			op.Return = math.MaxInt64
		}
		timed := porcupine.Operation{ClientId: op.Client, Input: op, Call: op.Call, Return: op.Return}
		keys[op.Key] = append(keys[op.Key], timed)
	}
	return keys
}

func TestVerdict(t *testing.T) {
	path, wanted := os.Getenv("TEST_HISTORY"), porcupine.CheckResult(os.Getenv("TEST_VERDICT"))
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var history []operation
	if err := json.Unmarshal(text, &history); err != nil || len(history) == 0 {
		t.Fatalf("no operations were read: %v", err)
	}
	verdict := porcupine.Ok
	for key, operations := range byKey(history) {
		result, info := porcupine.CheckOperationsVerbose(model, operations, time.Minute)
		if result == porcupine.Ok {
			continue
		}
		picture := filepath.Join(filepath.Dir(path), key+".html")
		if err := porcupine.VisualizePath(model, info, picture); err != nil {
			t.Error(err)
		}
		t.Logf("%s is %s: see %s", key, result, picture)
		if verdict != porcupine.Illegal {
			verdict = result
		}
	}
	if verdict != wanted {
		t.Errorf("the history is %s, not %s", verdict, wanted)
	}
}
