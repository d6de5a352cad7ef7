package console

func routeRecords(router) {}
