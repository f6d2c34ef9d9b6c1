((attribute_item) @next.test @next.test_only @_attribute (#match? @_attribute "^#\\[([\\w:]+::)?(rs)?test\\b"))

((attribute_item) @next.test_only @_attribute (#eq? @_attribute "#[cfg(test)]"))

(mod_item body: (_)) @group

(function_item name: (_) @name) @helper @function

(closure_expression) @function

; Assertions

(call_expression function: [(identifier) @name (scoped_identifier name: (_) @name) (field_expression field: (_) @name)]) @call

(macro_invocation
  macro: [(identifier) @_name (scoped_identifier name: (_) @_name)]
  (#match? @_name "^((prop_)?assert|panic$|unreachable$)")) @assertion

(call_expression
  function: (field_expression field: (_) @_name (#any-of? @_name "unwrap_err" "expect_err" "assert"))) @assertion

((attribute_item) @assertion (#match? @assertion "^#\\[should_panic"))

; True whatever the code does

(macro_invocation macro: (_) @_name (token_tree) @claim (#match? @_name "^assert") (#not-match? @claim "^\\(false")) @vacuous

(macro_invocation (token_tree . "(" . (identifier) @left . "," . (identifier) @right . ")")) @vacuous

(macro_invocation (token_tree) @_claim (#match? @_claim "^\\(true \\|\\||\\|\\| true[,)]")) @vacuous

; Steering

((macro_invocation) @forbidden (#match? @forbidden "^cfg!\\((not\\()?test\\)") (#set! in source))

((attribute_item) @forbidden (#eq? @forbidden "#[cfg(not(test))]"))
