package build

var WithoutDirect = withoutDirect
