package console

func routeAdmin(router) {}
