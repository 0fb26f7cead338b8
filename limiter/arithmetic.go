package limiter

import "math/bits"

// clamp holds n between 0 and Max.
func clamp(n int64) int64 { return max(0, min(n, Max)) }

// mulAddDiv divides a*b+c by d without overflow. The quotient saturates at Max.
// No argument may be negative, nor d zero.
func mulAddDiv(a, b, c, d int64) (quotient, remainder int64) {
	var hi, lo uint64
	if (a|b)>>31 == 0 {
		lo = uint64(a * b)
	} else {
		hi, lo = bits.Mul64(uint64(a), uint64(b))
	}
	lo, carry := bits.Add64(lo, uint64(c), 0)
	hi += carry

	var q, r uint64
	switch {
	case hi == 0: // Div64 is done in software on Wasm
		q, r = lo/uint64(d), lo%uint64(d)
	case hi < uint64(d):
		q, r = bits.Div64(hi, lo, uint64(d))
	default:
		return Max, 0
	}
	return int64(min(q, Max)), int64(r)
}

// mulDiv returns a*b/d, rounded down.
func mulDiv(a, b, d int64) int64 {
	q, _ := mulAddDiv(a, b, 0, d)
	return q
}

// mulDivUp returns a*b/d, rounded up.
func mulDivUp(a, b, d int64) int64 {
	q, _ := mulAddDiv(a, b, d-1, d)
	return q
}
