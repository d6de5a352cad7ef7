package gateway

import "github.com/gatehouse/gatehouse/gateway/internal/memory"

func (g *Gateway) budgetMemory(credentials, strangers memory.Limits) {
	g.memory = memory.New(credentials, g.metrics.MemoryWaits, g.metrics.MemoryRefusals)
	g.strangersMemory = memory.New(strangers, g.metrics.MemoryWaits, g.metrics.MemoryRefusals)
	g.metrics.Gauge("gatehouse_memory_in_use_bytes", "Memory that running requests have reserved.",
		func() float64 { return float64(g.memory.InUse() + g.strangersMemory.InUse()) })
	g.metrics.Gauge("gatehouse_memory_limit_bytes", "The most that requests can reserve together.",
		func() float64 { return float64(credentials.Total() + strangers.Total()) })
}
