package limiter

import "testing"

func slackCharge(amount int64) []Charge {
	rule := &Rule{Key: 1, Algorithm: Sliding, Window: Window{Length: 60_000}, Slack: 5}
	return []Charge{{Rule: rule, Allowance: Allowance{100, 100}, Amount: amount}}
}

// ledgerCopy returns a Copy of a count with so much used.
func ledgerCopy(now, version, used int64) Copy {
	store, cs := NewMemory(), slackCharge(used)
	New(store, nil).Take(now, cs)
	var record Record
	store.Load(&record)
	return Copy{version, Extract(nil, record.Data, cs[0].Rule)}
}

func TestSlackIsOwedUntilAcknowledged(t *testing.T) {
	const edge = 600_000
	r := NewReplica(NewMemory(), nil)
	try := func(now, amount int64, want bool) {
		t.Helper()
		if _, sure := r.Try(now, slackCharge(amount), false); sure != want {
			t.Errorf("%d at %d: sure is %t, want %t", amount, now, sure, want)
		}
	}
	try(edge-1, 6, false)
	try(edge-1, 4, true)
	try(edge, 2, false) // a new window brings no new slack
	try(edge, 1, true)
	r.Sync(edge, slackCharge(0), &News{Copy: ledgerCopy(edge, 2, 4), Owed: 4, At: edge - 1})
	try(edge, 5, false)
	try(edge, 4, true)
}

func TestACopyKeepsWhatIsOwedAndIsNeverOvertaken(t *testing.T) {
	const now = 600_000
	r := NewReplica(NewMemory(), nil)
	used := func(want int64) {
		t.Helper()
		cs := slackCharge(0)
		if r.Peek(now, cs); cs[0].Used != want {
			t.Errorf("%d used, want %d", cs[0].Used, want)
		}
	}
	r.Try(now, slackCharge(3), false)
	r.Sync(now, slackCharge(0), &News{Copy: ledgerCopy(now, 9, 90)})
	used(93)
	// The reply that acknowledges the 3 comes late. They were in the 90 already.
	r.Sync(now, slackCharge(0), &News{Copy: ledgerCopy(now, 8, 50), Owed: 3, At: now})
	used(90)
}

func TestARefundMakesNoSlack(t *testing.T) {
	const now = 600_000
	r, refund := NewReplica(NewMemory(), nil), slackCharge(0)
	refund[0].Paid, refund[0].At = 3, now
	r.Settle(now, refund)
	if _, sure := r.Try(now, slackCharge(6), false); sure {
		t.Error("6 was admitted on a slack of 5")
	}
}
