package scan

import (
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Find returns the value at p in a document that need not be valid, such as a
// response. Of repeated keys the first counts, and a value that is cut short
// does not exist.
//
// A # gives a Number with no Raw: an array's length or, with more of the path
// after it, the sum over its elements. That is 0 for anything but an array, and
// does not exist where there is nothing at all. If a term of a sum is negative
// or not a number, that term is the result, so that it cannot hide the others.
func (p Path) Find(doc string) gjson.Result {
	r, _ := p.find(strings.TrimPrefix(doc, "\uFEFF"), false)
	return r
}

// Strict is Find for a request's body that has passed Check. Parsers disagree
// on an object that has a key twice or in another case, so for a key on the
// path it returns ErrRepeatedKey.
func (p Path) Strict(doc string) (gjson.Result, error) { return p.find(doc, true) }

func (p Path) find(doc string, strict bool) (gjson.Result, error) {
	start, end := skipSpace(doc, 0), bad
	for i := range p {
		if p[i].each {
			return p[i+1:].sum(doc, start, strict)
		}
		var err error
		if start, end, err = p[i].find(doc, start, strict); start == bad {
			return gjson.Result{}, err
		}
	}
	if len(p) == 0 {
		if end = skipValue(doc, start); end == bad {
			return gjson.Result{}, nil
		}
	}
	return gjson.Parse(doc[start:end]), nil
}

// find returns where the step leads from the value at i, or bad.
func (s *step) find(doc string, i int, strict bool) (start, end int, err error) {
	start, end = bad, bad
	switch c := at(doc, i); {
	case c == '[' && s.index >= 0:
		for it := itemsAt(doc, i); it.next(); {
			if it.count > s.index {
				return it.start, it.end, nil
			}
		}
	case c == '{':
		for it := itemsAt(doc, i); it.next(); {
			same, alike := compareKey(it.key, s.name)
			switch {
			case same && !strict:
				return it.start, it.end, nil
			case same && start == bad:
				start, end = it.start, it.end
			case alike && strict:
				return bad, bad, ErrRepeatedKey
			}
		}
	}
	return start, end, nil
}

// sum adds up the values at p in the elements of the array at i. For the nil
// Path it counts them.
func (p Path) sum(doc string, i int, strict bool) (gjson.Result, error) {
	total := gjson.Result{Type: gjson.Number}
	if at(doc, i) != '[' {
		if skipValue(doc, i) == bad {
			return gjson.Result{}, nil
		}
		return total, nil
	}
	var unreadable gjson.Result
	it := itemsAt(doc, i)
	for it.next() {
		if len(p) == 0 {
			total.Num++
			continue
		}
		term, err := p.find(doc[it.start:it.end], strict)
		if err != nil {
			return gjson.Result{}, err
		}
		if n, ok := quantity(term); ok {
			total.Num = min(total.Num+n, math.MaxFloat64)
		} else {
			unreadable = term
		}
	}
	switch {
	case !it.whole:
		return gjson.Result{}, nil
	case unreadable.Exists():
		return unreadable, nil
	}
	return total, nil
}

// quantity reads a term of a sum. APIs write large numbers as strings.
func quantity(term gjson.Result) (n float64, ok bool) {
	switch {
	case term.Type == gjson.Number:
		n = term.Num
	case term.Type == gjson.String && checkNumber(term.Str, 0) == len(term.Str):
		n = term.Float()
	case Text(term) != "":
		return 0, false
	}
	return n, n >= 0
}

// Text returns a string's value, "" for null or nothing, and anything else as
// it was written.
func Text(r gjson.Result) string {
	switch {
	case r.Type == gjson.String:
		return r.Str
	case r.Type == gjson.Null:
		return ""
	case r.Raw != "":
		return r.Raw
	case r.Num < 1<<53 && r.Num == math.Trunc(r.Num):
		return strconv.FormatInt(int64(r.Num), 10)
	}
	return strconv.FormatFloat(r.Num, 'f', -1, 64)
}
