package price

// Fault is a reason to refuse a request that no wait would cure.
type Fault uint8

// The faults. Package reply has their statuses and words.
const (
	AmbiguousCredentials Fault = iota + 1
	InvalidAmount
	Guarded
	NotJSON
	RepeatedKey
	Unreadable // an encoded or multipart body
	BodyTooLarge
	NotAList
	NestedBatch
	BatchTooLarge
	// AnsweredEarly is an upstream that succeeded before the body was priced.
	AnsweredEarly
)

// fail records the request's first fault.
func (q *Quote) fail(f Fault) {
	if q.Fault == 0 {
		q.Fault = f
	}
}
