((binary_expression operator: _ @fault) @_whole (#not-match? @_whole "^err [!=]= nil$|\" \\+|\\+ \"") (#set! to swapped))

(assignment_statement operator: _ @fault (#set! to swapped))

(inc_statement "++" @fault (#set! to "--") (#set! plain))

([(true) (false)] @fault (#set! to swapped))

([(int_literal) (float_literal)] @fault (#set! to next))

((interpreted_string_literal) @fault (#set! to misspelt))

(if_statement
  condition: [(identifier) (selector_expression) (call_expression) (unary_expression)] @fault
  (#set! to "!($0)")
  (#set! plain))

; The call stays in the code, so that nothing becomes unused.
((expression_statement (call_expression)) @fault (#set! to "if false { $0 }") (#set! says "$0 was dropped"))

; Results. The inner function catches every `return`.

(_ name: (_) @name result: (type_identifier) @type body: (_) @fault
  (#match? @type "^(u?int|float)[0-9]*$")
  (#set! to "{ return func() $type $0() + 1 }") (#set! says "the result of $0 was made one more") (#set! plain))

(_ name: (_) @name result: (type_identifier) @type body: (_) @fault
  (#eq? @type "bool")
  (#set! to "{ return !func() bool $0() }") (#set! says "the result of $0 was negated") (#set! plain))

(_ name: (_) @name result: (type_identifier) @type body: (_) @fault
  (#eq? @type "string")
  (#set! to "{ skewed := []byte(func() string $0()); for at := range skewed { skewed[at] ^= 1 }; return string(skewed) }")
  (#set! says "the result of $0 was changed to other text of the same length") (#set! plain))

; What no test need pin down

[(import_declaration) (type_declaration) (array_type) (defer_statement)] @spared

((expression_statement (call_expression function: (_) @_callee)) @spared
  (#match? @_callee "(?i)(^|\\.)(s?log|logger)\\.|^panic$|\\.(Close|Flush|Sync|Sleep|Grow|R?Lock|R?Unlock)$"))

(call_expression function: (_) @_callee arguments: (_) @spared (#any-of? @_callee "errors.New" "fmt.Errorf" "make"))

((binary_expression right: (selector_expression operand: (_) @_package)) @spared (#eq? @_package "time"))
