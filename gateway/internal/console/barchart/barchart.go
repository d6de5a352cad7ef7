// Package barchart lays out bars on both sides of a zero line. Every length is a
// percentage of the plot, so a chart needs no inline style, fits any width, and
// its text keeps its size.
package barchart

// minLength keeps a small value visible beside a large one.
const minLength = 0.75

// A Bar is one value.
type Bar struct {
	Label, Text string
	Value       float64

	// Start and Length lie along the axis of values, counted from its low end. New sets them.
	Start, Length float64

	// Place and Width lie along the other axis. Ticked bars have their Label there.
	Place, Width float64
	Ticked       bool
}

// Top is Start for a bar that stands upright, as SVG counts downwards.
func (b Bar) Top() float64 { return 100 - b.Start - b.Length }

// Middle is where its Label goes.
func (b Bar) Middle() float64 { return b.Place + b.Width/2 }

// A Chart has an axis that runs from its lowest value to its highest, and takes in zero.
type Chart struct {
	Bars []Bar

	// Zero is the place of the zero line, from the low end.
	Zero float64

	// High and Low are the Texts at the ends of the axis. An end that is zero has none.
	High, Low string
}

// ZeroTop is Zero for upright bars.
func (c Chart) ZeroTop() float64 { return 100 - c.Zero }

// New ticks at most the given number of bars, evenly. It returns nil if there is
// nothing to draw, as all are zero.
func New(bars []Bar, ticks int) *Chart {
	c := &Chart{Bars: bars}
	var low, high float64
	for _, b := range bars {
		if b.Value > high {
			high, c.High = b.Value, b.Text
		} else if b.Value < low {
			low, c.Low = b.Value, b.Text
		}
	}
	if low == high {
		return nil
	}
	c.Zero = 100 * (0 - low) / (high - low)
	slot, every := 100/float64(len(bars)), (len(bars)+ticks-1)/ticks
	width := min(slot*0.7, 12)
	for i := range bars {
		b := &bars[i]
		b.Place, b.Width, b.Ticked = slot*float64(i)+(slot-width)/2, width, i%every == (every-1)/2
		switch b.Start = c.Zero; {
		case b.Value > 0:
			b.Length = max(100*b.Value/(high-low), minLength)
		case b.Value < 0:
			b.Length = max(100*-b.Value/(high-low), minLength)
			b.Start -= b.Length
		}
	}
	return c
}
