package snapshot

import (
	"encoding/json"
	"fmt"
)

// Facts holds optional evidence that is no API object, as snapshot files store it. Only a Fact reads or writes it.
type Facts map[string]json.RawMessage

// Fact names one sort of evidence, which has a value of type T for each subject, such as a node. The name and T's
// JSON are part of the file format: T may gain fields, and must keep those that it has.
type Fact[T any] string

// Set records the value for one subject.
func (f Fact[T]) Set(facts Facts, subject string, value T) {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("the fact %s has no JSON form: %v", string(f), err))
	}
	facts[f.key(subject)] = data
}

// Get returns the value for one subject, and whether there is a readable one.
func (f Fact[T]) Get(facts Facts, subject string) (T, bool) {
	var value, zero T
	data, found := facts[f.key(subject)]
	if !found || Unmarshal(data, &value) != nil {
		return zero, false
	}
	return value, true
}

func (f Fact[T]) key(subject string) string { return string(f) + "/" + subject }
