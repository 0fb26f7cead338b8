package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/valkey-io/valkey-go"
)

// Valkey is a Store in Valkey or Redis, which any number of processes can
// share. Each call is one round trip.
//
// A policy is three keys with one hash tag: a hash of its values, the keys in
// order, and the keys by expiry. None has a TTL, since the ledger's clock decides.
type Valkey struct {
	client valkey.Client
	listed sync.Map // the policies that this process has added to policiesKey
}

const (
	formatKey   = "penstock:format"
	policiesKey = "penstock:policies"
)

func keysOf(policy string) []string {
	tag := "penstock:{" + policy + "}:"
	return []string{tag + "values", tag + "order", tag + "expiry"}
}

const prelude = `
local values, order, expiry = KEYS[1], KEYS[2], KEYS[3]
local function get(key) return redis.call('HGET', values, key) or '' end
local function delete(key)
  redis.call('HDEL', values, key)
  redis.call('ZREM', order, key)
  redis.call('ZREM', expiry, key)
end
`

// A script is not rolled back. Without a shebang, a full server refuses its
// first write or none. These can fail halfway only by an ACL, or by emptying a
// key while a Cluster moves its slot.
var (
	// Takes the number of reads, then a key and value for each, then a key, value
	// and expiry for each write. Returns nothing, or the current value of each read.
	commitScript = valkey.NewLuaScript(prelude + `
local writes, current, stale = 2 + 2 * ARGV[1], {}, false
for i = 2, writes - 1, 2 do
  current[i / 2] = get(ARGV[i])
  stale = stale or current[i / 2] ~= ARGV[i + 1]
end
if stale then return current end
for i = writes, #ARGV, 3 do
  local key, value, expires = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if value == '' then
    delete(key)
  else
    if redis.call('HSET', values, key, value) == 1 then redis.call('ZADD', order, '0', key) end
    if expires == '0' then redis.call('ZREM', expiry, key) else redis.call('ZADD', expiry, expires, key) end
  end
end
return {}`)

	scanScript = valkey.NewLuaScript(prelude + `
local found = {}
for i, key in ipairs(redis.call('ZRANGEBYLEX', order, '[' .. ARGV[1], '(' .. ARGV[2], 'LIMIT', '0', ARGV[3])) do
  found[2 * i - 1], found[2 * i] = key, get(key)
end
return found`)

	sweepScript = valkey.NewLuaScript(prelude + `
local due = redis.call('ZRANGEBYSCORE', expiry, '-inf', ARGV[1], 'LIMIT', '0', ARGV[2])
for _, key in ipairs(due) do delete(key) end
return #due`)
)

// OpenValkey connects to the server, Sentinel or Cluster that the URL names.
// No error repeats the URL, which may hold a password.
func OpenValkey(ctx context.Context, url string) (*Valkey, error) {
	options, err := valkeyOptions(url)
	if err != nil {
		return nil, err
	}
	client, err := valkey.NewClient(options)
	if err != nil {
		return nil, fmt.Errorf("connecting to Valkey: %w", err)
	}
	v := &Valkey{client: client}
	if err = v.checkEviction(ctx); err == nil {
		err = v.claim(ctx)
	}
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("opening Valkey: %w", err)
	}
	return v, nil
}

// checkEviction refuses a server that would evict keys without a TTL: one of
// them is all of a policy's counts. A server that will not say is trusted.
func (v *Valkey) checkEviction(ctx context.Context) error {
	for _, node := range v.client.Nodes() {
		memory, _ := node.Do(ctx, node.B().Info().Section("memory").Build()).ToString()
		if strings.Contains(memory, "\nmaxmemory_policy:allkeys-") && !strings.Contains(memory, "\nmaxmemory:0\r") {
			return errors.New("the server may evict any key, and so all of a policy's counts: set its maxmemory-policy to noeviction")
		}
	}
	return nil
}

// claim checks the stored format, or marks an unused server as ours. It reads
// first, since a full server takes no write until a ledger has swept it.
func (v *Valkey) claim(ctx context.Context) error {
	found, err := v.client.Do(ctx, v.client.B().Get().Key(formatKey).Build()).ToString()
	if valkey.IsValkeyNil(err) {
		found, err = v.client.Do(ctx, v.client.B().Set().Key(formatKey).Value(Format).Nx().Get().Build()).ToString()
	}
	if valkey.IsValkeyNil(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return checkFormat(found)
}

// Get implements Store.
func (v *Valkey) Get(ctx context.Context, policy string, items []Item) error {
	if len(items) == 0 {
		return nil
	}
	keys := make([]string, len(items))
	for i := range items {
		keys[i] = items[i].Key
	}
	values, err := v.client.Do(ctx, v.client.B().Hmget().Key(keysOf(policy)[0]).Field(keys...).Build()).AsStrSlice()
	fill(items, values)
	return err
}

func fill(items []Item, values []string) {
	for i, value := range values {
		if items[i].Value = nil; value != "" {
			items[i].Value = []byte(value)
		}
	}
}

// Commit implements Store.
func (v *Valkey) Commit(ctx context.Context, policy string, read []Item, writes []Write) error {
	if _, listed := v.listed.Load(policy); !listed && len(writes) > 0 {
		if err := v.list(ctx, policy); err != nil {
			return err
		}
	}
	args := append(make([]string, 0, 1+2*len(read)+3*len(writes)), strconv.Itoa(len(read)))
	for _, r := range read {
		args = append(args, r.Key, valkey.BinaryString(r.Value))
	}
	for _, w := range writes {
		args = append(args, w.Key, valkey.BinaryString(w.Value), strconv.FormatInt(w.Expires, 10))
	}
	current, err := v.run(ctx, commitScript, policy, args...).AsStrSlice()
	if err != nil || len(current) == 0 {
		return err
	}
	fill(read, current)
	return ErrConflict
}

// run runs a script on a policy's keys.
func (v *Valkey) run(ctx context.Context, script *valkey.Lua, policy string, args ...string) valkey.ValkeyResult {
	result := script.Exec(ctx, v.client, keysOf(policy), args)
	// After a failover the address can lead to a new primary while the connection
	// stays with the old one. The library would keep it for good.
	if err, ok := valkey.IsValkeyErr(result.Error()); ok && strings.HasPrefix(err.Error(), "READONLY") {
		v.client.Do(ctx, v.client.B().Quit().Build())
	}
	return result
}

// list adds a policy to the set of them all, which lives in another Cluster slot.
func (v *Valkey) list(ctx context.Context, policy string) error {
	err := v.client.Do(ctx, v.client.B().Sadd().Key(policiesKey).Member(policy).Build()).Error()
	if err == nil {
		v.listed.Store(policy, true)
	}
	return err
}

// Scan implements Store.
func (v *Valkey) Scan(ctx context.Context, policy, from, to string, limit int) (items []Item, _ error) {
	found, err := v.run(ctx, scanScript, policy, from, to, strconv.Itoa(limit)).AsStrSlice()
	for pair := range slices.Chunk(found, 2) {
		items = append(items, Item{pair[0], []byte(pair[1])})
	}
	return items, err
}

// Sweep implements Store.
func (v *Valkey) Sweep(ctx context.Context, policy string, now int64, limit int) (int, error) {
	n, err := v.run(ctx, sweepScript, policy, strconv.FormatInt(now, 10), strconv.Itoa(limit)).AsInt64()
	return int(n), err
}

// Policies implements Store. It also restores the list, if the server has lost it.
func (v *Valkey) Policies(ctx context.Context) ([]string, error) {
	names, err := v.client.Do(ctx, v.client.B().Smembers().Key(policiesKey).Build()).AsStrSlice()
	v.listed.Range(func(key, _ any) bool {
		if policy, _ := key.(string); err == nil && !slices.Contains(names, policy) {
			names, err = append(names, policy), errors.Join(v.claim(ctx), v.list(ctx, policy))
		}
		return true
	})
	slices.Sort(names)
	return names, err
}

// Close implements Store.
func (v *Valkey) Close() error {
	v.client.Close()
	return nil
}
