(binary_expression operator: _ @fault (#set! to swapped))

(compound_assignment_expr operator: _ @fault (#set! to swapped))

((boolean_literal) @fault (#set! to swapped))

([(integer_literal) (float_literal)] @fault (#set! to next))

((string_literal (string_content) @fault) (#set! to misspelt))

(if_expression
  condition: [(identifier) (field_expression) (call_expression) (unary_expression)] @fault
  (#set! to "!($0)")
  (#set! plain))

; The call stays in the code, so that nothing becomes unused.
((expression_statement [(call_expression) (try_expression) (await_expression)]) @fault
  (#set! to "if false { $0 }")
  (#set! says "$0 was dropped"))

; Results. The closure catches every `return`.

(function_item name: (_) @name return_type: (primitive_type) @type body: (_) @fault
  (#match? @type "^[iu]")
  (#set! to "{ (|| -> $type $0)() + 1 }") (#set! says "the result of $0 was made one more") (#set! plain))

(function_item name: (_) @name return_type: (primitive_type) @type body: (_) @fault
  (#match? @type "^f")
  (#set! to "{ (|| -> $type $0)() + 1.0 }") (#set! says "the result of $0 was made one more") (#set! plain))

(function_item name: (_) @name return_type: (primitive_type) @type body: (_) @fault
  (#eq? @type "bool")
  (#set! to "{ !(|| -> bool $0)() }") (#set! says "the result of $0 was negated") (#set! plain))

(function_item name: (_) @name return_type: (type_identifier) @type body: (_) @fault
  (#eq? @type "String")
  (#set! to "{ (|| -> String $0)().chars().map(|c| if c == 'x' { 'y' } else { 'x' }).collect() }")
  (#set! says "the result of $0 was changed to other text of the same length") (#set! plain))

; What no test need pin down

[(attribute_item) (inner_attribute_item) (array_type) (type_arguments) (macro_definition)] @spared

[(field_expression field: (integer_literal) @spared) (token_tree "." . (integer_literal) @spared)]

((macro_invocation macro: (_) @_name) @spared
  (#match? @_name "(^|::)(trace|debug|info|warn|error|eprintln|panic|unreachable|bail|anyhow|(debug_)?assert\\w*|include\\w*|env|cfg)$"))

(call_expression
  function: (_) @_callee
  arguments: (_) @spared
  (#match? @_callee "(^Err|\\.expect|\\.(with_)?context|with_capacity|\\.reserve|Duration::\\w+)$"))

((expression_statement) @spared (#match? @spared "^[\\w.]+\\.(flush|sync_all|reserve|shrink_to_fit)\\(|^drop\\("))
