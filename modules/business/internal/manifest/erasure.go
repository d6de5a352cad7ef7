package manifest

func (ml *moduleLoader) readErasures() {
	for _, t := range ml.root.tables("erasure") {
		t.allow()
	}
}
