package manifest

func (ml *moduleLoader) readDocuments() {
	for _, t := range ml.root.tables("document") {
		t.allow()
	}
}
