;; A guest that does what its input says. It first takes stock of its own state,
;; which is its answer, and then runs the letters between "@@@@" and ".".
;; The test stamps the manifest.
(module
  (import "wasmhost_v1" "input" (func $input (param i32 i32)))
  (import "wasmhost_v1" "output" (func $output (param i32 i32)))
  (import "wasmhost_v1" "log" (func $log (param i32 i32) (result i32)))
  (import "wasmhost_v1" "progress" (func $progress (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_close" (func $fd_close (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_renumber" (func $fd_renumber (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_readdir" (func $fd_readdir (param i32 i32 i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_advise" (func $fd_advise (param i32 i64 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll_oneoff (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))

  (memory 16)
  (table $table 2 8 funcref)
  (elem (i32.const 0) $one)
  (elem $spare func $two)
  (global $small (mut i32) (i32.const 0))
  (global $wide (mut f64) (f64.const 0))
  (global $vector (mut v128) (v128.const i64x2 0 0))

  ;; 0: {"content":[{"type":"image","media_type":"image/png","data":<the 48 bytes at 50>}]}
  (data (i32.const 0) "\81\a7content\91\83\a4type\a5image\aamedia_type\a9image/png\a4data\c4\30")
  (data (i32.const 128) "\81\a5value\dd\ff\ff\ff\ff")
  (data (i32.const 144) "\81\a5value\a1{")
  (data (i32.const 160) "\81\a5value\2a")
  (data (i32.const 176) "\81\a7content\91\81\a4type\a5video")
  (data (i32.const 208) ".")
  (data (i32.const 0x3ff2) "\81\a7message\db\00\0f\00\00")
  (data $passive "kept")

  (func $one (result i32) (i32.const 1))
  (func $two (result i32) (i32.const 2))

  (func (export "_initialize")
    (global.set $small (i32.const 7))
    (drop (memory.grow (i32.const 1)))
    (i64.store (i32.const 0x10_0000) (i64.const 0x5eed)))

  (func $size (result i32) (i32.mul (memory.size) (i32.const 0x1_0000)))

  (func $checksum (result i64) (local $at i32) (local $sum i64)
    (loop $more
      (local.set $sum (i64.mul (i64.add (i64.rotl (local.get $sum) (i64.const 5)) (i64.load (local.get $at))) (i64.const 0x100000001b3)))
      (br_if $more (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (call $size))))
    (local.get $sum))

  ;; One bit for each of the first 32 descriptors that is open.
  (func $descriptors (result i32) (local $fd i32) (local $open i32)
    (loop $more
      (local.set $open (i32.or (local.get $open)
        (i32.shl (i32.eqz (call $fd_advise (local.get $fd) (i64.const 0) (i64.const 0) (i32.const 0))) (local.get $fd))))
      (br_if $more (i32.lt_u (local.tee $fd (i32.add (local.get $fd) (i32.const 1))) (i32.const 32))))
    (local.get $open))

  (func $take_stock
    (i64.store (i32.const 50) (call $checksum))
    (i32.store (i32.const 58) (memory.size))
    (i32.store (i32.const 62) (global.get $small))
    (f64.store (i32.const 66) (global.get $wide))
    (i32.store (i32.const 74) (i32x4.extract_lane 3 (global.get $vector)))
    (i32.store (i32.const 78) (i32.add (table.size $table) (call_indirect (result i32) (i32.const 0))))
    (i32.store (i32.const 82) (call $descriptors))
    (memory.init $passive (i32.const 86) (i32.const 0) (i32.const 4)))

  (func $open (result i32)
    (drop (call $path_open (i32.const 3) (i32.const 0) (i32.const 208) (i32.const 1) (i32.const 2) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 212)))
    (i32.load (i32.const 212)))

  ;; Writes one byte in each 4 KiB from a place on, and checks that new memory is zero.
  (func $scribble (param $at i32) (param $fresh i32)
    (loop $more
      (if (i32.and (local.get $fresh) (i32.ne (i32.load8_u (local.get $at)) (i32.const 0)))
        (then (i32.store (i32.const 94) (i32.const 0xbad))))
      (i32.store8 (local.get $at) (i32.const 0xff))
      (br_if $more (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 4096))) (call $size)))))

  (func $grow (param $pages i32) (local $old i32)
    (local.set $old (call $size))
    (if (i32.eq (memory.grow (local.get $pages)) (i32.const -1)) (then unreachable))
    (call $scribble (local.get $old) (i32.const 1)))

  (func $branch (param $depth i32)
    (if (local.get $depth) (then
      (call $branch (i32.sub (local.get $depth) (i32.const 1)))
      (call $branch (i32.sub (local.get $depth) (i32.const 1))))))

  (func $descend (call $descend))
  (func $culprit unreachable)

  ;; The errno or length that a host function returned goes into the answer.
  (func $note (param i32) (i32.store (i32.const 90) (local.get 0)))

  (func $do (param $letter i32) (param $place i32)
    (block $done
      ;; Changes of state.
      (if (i32.eq (local.get $letter) (i32.const 0x61)) (then (i32.store (local.get $place) (i32.const -1)) (br $done)))                   ;; a: write a word
      (if (i32.eq (local.get $letter) (i32.const 0x62)) (then (call $scribble (i32.const 0x4000) (i32.const 0)) (br $done)))               ;; b: write every page
      (if (i32.eq (local.get $letter) (i32.const 0x63)) (then (global.set $small (i32.const 9)) (global.set $wide (f64.const 9)) (br $done))) ;; c: set globals
      (if (i32.eq (local.get $letter) (i32.const 0x64)) (then (global.set $vector (v128.const i64x2 -1 -1)) (br $done)))                   ;; d: set a vector
      (if (i32.eq (local.get $letter) (i32.const 0x65)) (then (call $grow (i32.const 3)) (br $done)))                                      ;; e: grow a little
      (if (i32.eq (local.get $letter) (i32.const 0x66)) (then (call $grow (i32.const 80)) (br $done)))                                     ;; f: grow by 5 MiB
      (if (i32.eq (local.get $letter) (i32.const 0x67)) (then (table.init $table $spare (i32.const 0) (i32.const 0) (i32.const 1)) (br $done))) ;; g: change the table
      (if (i32.eq (local.get $letter) (i32.const 0x68)) (then (drop (table.grow $table (ref.null func) (i32.const 1))) (br $done)))        ;; h: grow the table
      (if (i32.eq (local.get $letter) (i32.const 0x69)) (then (data.drop $passive) (br $done)))                                            ;; i: drop a segment
      (if (i32.eq (local.get $letter) (i32.const 0x6a)) (then (drop (call $open)) (br $done)))                                             ;; j: leave a descriptor open
      (if (i32.eq (local.get $letter) (i32.const 0x6b)) (then (drop (call $fd_close (i32.and (local.get $place) (i32.const 3)))) (br $done))) ;; k: close one of 0 to 3
      (if (i32.eq (local.get $letter) (i32.const 0x6c)) (then (drop (call $fd_renumber (call $open) (i32.and (local.get $place) (i32.const 31)))) (br $done))) ;; l: renumber
      (if (i32.eq (local.get $letter) (i32.const 0x6d)) (then (drop (call $fd_readdir (i32.const 3) (i32.const 0x3000) (i32.const 512) (i64.const 0) (i32.const 212))) (br $done))) ;; m: list the root
      (if (i32.eq (local.get $letter) (i32.const 0x6e)) (then (drop (call $random_get (local.get $place) (i32.const 9000))) (br $done)))   ;; n: have the host write
      ;; Ways not to end.
      (if (i32.eq (local.get $letter) (i32.const 0x4c)) (then (loop $ever (br $ever))))                                                    ;; L: loop
      (if (i32.eq (local.get $letter) (i32.const 0x42)) (then (call $branch (i32.const 100))))                                             ;; B: recurse with no loop
      (if (i32.eq (local.get $letter) (i32.const 0x44)) (then (call $descend)))                                                            ;; D: recurse without end
      (if (i32.eq (local.get $letter) (i32.const 0x46)) (then                                                                              ;; F: fill 240 MiB, again and again
        (drop (memory.grow (i32.const 3840)))
        (loop $ever (memory.fill (i32.const 0) (i32.const 1) (call $size)) (br $ever))))
      (if (i32.eq (local.get $letter) (i32.const 0x53)) (then                                                                              ;; S: sleep for years
        (i64.store (i32.const 0x3018) (i64.const 0x0fff_ffff_ffff_ffff))
        (drop (call $poll_oneoff (i32.const 0x3000) (i32.const 0x3100) (i32.const 1) (i32.const 212)))))
      (if (i32.eq (local.get $letter) (i32.const 0x52)) (then                                                                              ;; R: ask for 240 MiB of random bytes
        (drop (memory.grow (i32.const 3840)))
        (loop $ever (drop (call $random_get (i32.const 0) (call $size))) (br $ever))))
      (if (i32.eq (local.get $letter) (i32.const 0x47)) (then (loop $ever (call $grow (i32.const 16)) (br $ever))))                        ;; G: grow until refused
      (if (i32.eq (local.get $letter) (i32.const 0x54)) (then (call $culprit)))                                                            ;; T: trap
      (if (i32.eq (local.get $letter) (i32.const 0x58)) (then (call $proc_exit (i32.const 3))))                                            ;; X: exit, and go on
      ;; Requests that are too large.
      (if (i32.eq (local.get $letter) (i32.const 0x4e)) (then (call $note (call $fd_renumber (call $open) (i32.const 0x7fff_ffff)))))      ;; N: renumber to 2^31-1
      (if (i32.eq (local.get $letter) (i32.const 0x4d)) (then                                                                              ;; M: renumber a new descriptor to itself
        (call $note (local.tee $place (call $open)))
        (drop (call $fd_renumber (local.get $place) (local.get $place)))))
      (if (i32.eq (local.get $letter) (i32.const 0x50)) (then (drop (call $progress (i32.const 0x3ff2) (i32.const 0xf_000e)))))            ;; P: a megabyte of progress
      (if (i32.eq (local.get $letter) (i32.const 0x56)) (then (call $note (call $fd_write (i32.const 1) (i32.const 0x4000) (i32.const 100_000) (i32.const 212))))) ;; V: 100,000 vectors
      (if (i32.eq (local.get $letter) (i32.const 0x4f)) (then                                                                              ;; O: a megabyte to stdout
        (i64.store (i32.const 0x3000) (i64.const 0x10_0000_0000_0000))
        (drop (call $fd_write (i32.const 1) (i32.const 0x3000) (i32.const 1) (i32.const 212)))))
      (if (i32.eq (local.get $letter) (i32.const 0x51)) (then (call $note (call $log (i32.const 128) (i32.const 12)))))                    ;; Q: a malformed request
      ;; Wrong answers.
      (if (i32.eq (local.get $letter) (i32.const 0x31)) (then (call $output (i32.const 128) (i32.const 12))))                              ;; 1: a huge array
      (if (i32.eq (local.get $letter) (i32.const 0x32)) (then                                                                              ;; 2: deep nesting
        (memory.fill (i32.const 0x4000) (i32.const 0x81) (i32.const 500_000))
        (call $output (i32.const 0x4000) (i32.const 500_000))))
      (if (i32.eq (local.get $letter) (i32.const 0x33)) (then (call $output (i32.const 144) (i32.const 9))))                               ;; 3: a value that is not JSON
      (if (i32.eq (local.get $letter) (i32.const 0x34)) (then (call $output (i32.const 160) (i32.const 8))))                               ;; 4: a value of the wrong type
      (if (i32.eq (local.get $letter) (i32.const 0x35)) (then (call $output (i32.const 176) (i32.const 22))))                              ;; 5: an unknown part
      (if (i32.eq (local.get $letter) (i32.const 0x36)) (then (call $output (i32.const -16) (i32.const 64))))                              ;; 6: outside memory
      (if (i32.eq (local.get $letter) (i32.const 0x37)) (then (call $output (i32.const 0) (call $size))))                                  ;; 7: all of memory
      (if (i32.eq (local.get $letter) (i32.const 0x38)) (then (call $input (i32.const 0x3000) (i32.const 5))))))                           ;; 8: input that is not there

  (func (export "wasmhost_call") (param $length i32) (local $at i32) (local $letter i32)
    (call $take_stock)
    (call $input (i32.const 0x400) (local.get $length))
    (local.set $at (i32.const 0x3ff))
    (loop $search
      (br_if $search (i32.ne (i32.load (local.tee $at (i32.add (local.get $at) (i32.const 1)))) (i32.const 0x40404040))))
    (local.set $at (i32.add (local.get $at) (i32.const 3)))
    (loop $next
      (local.set $letter (i32.load8_u (local.tee $at (i32.add (local.get $at) (i32.const 1)))))
      ;; "!" ends the call with no further output.
      (if (i32.eq (local.get $letter) (i32.const 0x21)) (then return))
      (if (i32.ne (local.get $letter) (i32.const 0x2e)) (then
        ;; The place that a letter works on depends on the letters around it.
        (call $do (local.get $letter)
          (i32.add (i32.const 0x4000) (i32.rem_u (i32.load (i32.sub (local.get $at) (i32.const 2))) (i32.const 1_000_003))))
        (br $next))))
    (call $output (i32.const 0) (i32.const 98))))
