package oauth

import "time"

// clockSkew is how far another replica's clock may be ahead of this one's.
const clockSkew = time.Minute

// latestEnd is the latest end, in milliseconds, that something of this lifetime can have if it has
// begun. A later one is from before the clock was set back, and would last that much too long.
func (s *Server) latestEnd(lifetime time.Duration) int64 {
	return s.cfg.Store.Now().Add(lifetime + clockSkew).UnixMilli()
}
