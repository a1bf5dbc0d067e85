package expr

import (
	"math"
	"strconv"
)

// Go's exponentials and logarithms are often one digit off, and differently on
// each processor: math.Log10(1e15) is below 15. MySQL's come from the C library,
// which nearly always gives the nearest DOUBLE. So do these, by working in twice
// the precision.

// precise is the sum of two floats, the second too small to change the first.
type precise struct{ high, low float64 }

var preciseLn2 = precise{math.Ln2, 2.3190468138462996e-17}

func exactSumOf(a, b float64) precise {
	sum := a + b
	share := sum - a
	return precise{sum, (a - (sum - share)) + (b - share)}
}

func (a precise) plus(b precise) precise {
	sum := exactSumOf(a.high, b.high)
	return exactSumOf(sum.high, sum.low+a.low+b.low)
}

func (a precise) times(b precise) precise {
	product := float64(a.high * b.high) // The conversion forbids fusing.
	return exactSumOf(product, math.FMA(a.high, b.high, -product)+a.high*b.low+a.low*b.high)
}

func (a precise) over(b precise) precise {
	quotient := a.high / b.high
	return exactSumOf(quotient, a.plus(b.times(precise{high: -quotient})).high/b.high)
}

// expMinusOne sums the series for an argument that is below 1.
func (a precise) expMinusOne() precise {
	sum := a
	for term, n := a, 2.0; math.Abs(term.high) > math.Abs(a.high)*0x1p-80; n++ {
		term = term.times(a).over(precise{high: n})
		sum = sum.plus(term)
	}
	return sum
}

func (a precise) exp() float64 {
	const beyondDouble = 800
	if math.Abs(a.high) > beyondDouble {
		return math.Exp(a.high)
	}
	doublings := math.Round(a.high / math.Ln2)
	rest := a.plus(preciseLn2.times(precise{high: -doublings}))
	return math.Ldexp(rest.expMinusOne().plus(precise{high: 1}).high, int(doublings))
}

// preciseLn corrects Go's logarithm of a positive number by one of Newton's steps.
func preciseLn(x float64) precise {
	fraction, doublings := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, doublings = 2*fraction, doublings-1
	}
	guess := math.Log(fraction)
	miss := precise{high: guess}.expMinusOne().plus(precise{high: 1 - fraction}).high
	return exactSumOf(guess, -miss/fraction).plus(preciseLn2.times(precise{high: float64(doublings)}))
}

func exp(x float64) float64 { return precise{high: x}.exp() }

func ln(x float64) float64 { return preciseLn(x).high }

func logIn(base float64) func(float64) float64 {
	divisor := preciseLn(base)
	return func(x float64) float64 { return preciseLn(x).over(divisor).high }
}

func power(x, y float64) float64 {
	rough := math.Pow(x, y)
	if rough == 0 || y == 0 || math.Abs(x) == 1 || math.IsInf(rough, 0) || math.IsNaN(rough) {
		return rough
	}
	return math.Copysign(preciseLn(math.Abs(x)).times(precise{high: y}).exp(), rough)
}

func powerOfTen(exponent int) float64 {
	const greatestExact = 22
	if exponent <= greatestExact {
		return math.Pow10(exponent)
	}
	f, _ := strconv.ParseFloat("1e"+strconv.Itoa(exponent), 64) // Out of range, it is infinite.
	return f
}
