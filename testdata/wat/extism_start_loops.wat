;; An Extism plugin whose start function never returns.
(module
  (import "extism:host/env" "reset" (func))
  (func $start (loop $again (br $again)))
  (start $start)
  (func (export "run")))
