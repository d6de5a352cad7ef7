package manifest

func (ml *moduleLoader) readReports() {
	for _, t := range ml.root.tables("report") {
		t.allow()
	}
}
