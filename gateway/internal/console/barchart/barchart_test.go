package barchart_test

import (
	"math/rand/v2"
	"testing"

	"github.com/gatehouse/gatehouse/gateway/internal/console/barchart"
)

func TestBarsStartAtZeroAndStayInThePlot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		bars, offset := make([]barchart.Bar, 1+random.IntN(130)), random.IntN(3)*1000
		for i := range bars {
			bars[i].Value = float64(random.IntN(2000)-offset) + 0.5
		}
		c, ticks := barchart.New(bars, 6), 0
		for _, b := range c.Bars {
			foot := b.Start
			if b.Value < 0 {
				foot += b.Length
			}
			// The shortest bar may stand out a little, to be seen.
			if foot-c.Zero > 1e-9 || c.Zero-foot > 1e-9 || b.Length <= 0 || b.Start < -1 || b.Top() < -1 || b.Place < 0 || b.Place+b.Width > 100 {
				t.Fatalf("%+v, with zero at %v", b, c.Zero)
			}
			if b.Ticked {
				ticks++
			}
		}
		if ticks < 1 || ticks > 6 {
			t.Fatalf("%d bars have %d ticks", len(bars), ticks)
		}
	}
}

func TestZerosMakeNoChart(t *testing.T) {
	for _, bars := range [][]barchart.Bar{nil, {{}, {}}} {
		if c := barchart.New(bars, 6); c != nil {
			t.Errorf("got %+v", c)
		}
	}
}
