;; Its memory starts at a gigabyte.
(module
  (memory 16384)
  (func (export "_start")))
