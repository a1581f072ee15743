package snapshot

import (
	"hash/maphash"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
)

// Pool lets objects share equal values, such as the spec of a template's pods. A nil Pool shares nothing.
type Pool struct {
	// tables has a *shared[T] for each type T.
	tables sync.Map

	once     sync.Once
	decoding json.Options
}

// shared holds a pool's values of one type.
type shared[T any] struct {
	mu     sync.Mutex
	values map[keyHash]T
}

// keyHash stands for a key, which would take as much memory as its value.
type keyHash [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func hashOf(key []byte) keyHash {
	return keyHash{maphash.Bytes(seeds[0], key), maphash.Bytes(seeds[1], key)}
}

// Share returns the first value of this type that was offered under key. Shared values must never be changed.
func Share[T any](pool *Pool, key []byte, value T) T {
	if pool == nil {
		return value
	}
	return tableOf[T](pool).offer(hashOf(key), value)
}

// ShareFunc is Share for a value that has yet to be made. It calls build only for a key that is new.
func ShareFunc[T any](pool *Pool, key []byte, build func() T) T {
	if pool == nil {
		return build()
	}
	table := tableOf[T](pool)
	sum := hashOf(key)
	if first, ok := table.get(sum); ok {
		return first
	}
	return table.offer(sum, build())
}

func tableOf[T any](pool *Pool) *shared[T] {
	table, ok := pool.tables.Load(reflect.TypeFor[T]())
	if !ok {
		table, _ = pool.tables.LoadOrStore(reflect.TypeFor[T](), &shared[T]{})
	}
	return table.(*shared[T])
}

func (s *shared[T]) get(sum keyHash) (T, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, ok := s.values[sum]
	return value, ok
}

// offer returns the value that stays, which is an earlier one if there is any.
func (s *shared[T]) offer(sum keyHash, value T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, ok := s.values[sum]; ok {
		return first
	}
	if s.values == nil {
		s.values = map[keyHash]T{}
	}
	s.values[sum] = value
	return value
}
