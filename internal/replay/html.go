package replay

import (
	_ "embed"
	"html/template"
	"io"
	"time"
)

//go:embed page.html
var pageSource string

// The chart's size, in its own units.
const chartWidth, chartHeight = 900.0, 220.0

type page struct {
	*Report
	Tables []table
	Bars   []bar
	Top    int64
	Step   time.Duration
}

// bar is one period: its whole height, of which the top part was refused.
type bar struct {
	Count
	Start                              string
	X, Y, Width, Height, RefusedHeight float64
}

// WriteHTML writes the report as one self-contained page, with a chart over time.
func (r *Report) WriteHTML(out io.Writer) error {
	p := page{Report: r, Tables: r.tables(), Step: time.Duration(r.Timeline.Seconds) * time.Second}
	for _, period := range r.Timeline.Periods {
		p.Top = max(p.Top, period.Requests)
	}
	width, unit := chartWidth/float64(len(r.Timeline.Periods)), chartHeight/float64(p.Top)
	for i, period := range r.Timeline.Periods {
		height := unit * float64(period.Requests)
		p.Bars = append(p.Bars, bar{
			Count: period, Start: r.Timeline.Start.Add(time.Duration(i) * p.Step).Format(time.DateTime),
			X: float64(i) * width, Y: chartHeight - height, Width: 0.85 * width,
			Height: height, RefusedHeight: unit * float64(period.Refused),
		})
	}
	t, err := template.New("page").Parse(pageSource)
	if err != nil {
		return err
	}
	return t.Execute(out, p)
}
