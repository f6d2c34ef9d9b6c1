(function_declaration
  name: (_) @_name
  (#match? @_name "^(Test|Fuzz)([^a-z]|$)")
  (#not-eq? @_name "TestMain")) @test

; An example is run only if it states its output.
(function_declaration
  name: (_) @_name
  body: (_) @_body
  (#match? @_name "^Example")
  (#match? @_body "(?i)//\\s*(unordered )?output:")) @test @assertion

[(function_declaration name: (_) @name) (method_declaration name: (_) @name)] @helper @function

(func_literal) @function

(short_var_declaration
  left: (expression_list . (identifier) @name)
  right: (expression_list . (func_literal) @helper))

; Assertions

(call_expression function: [(identifier) @name (selector_expression field: (_) @name)]) @call

(call_expression
  function: (selector_expression field: (_) @_name (#match? @_name "^(Errorf?|Fatalf?)$"))
  arguments: (argument_list . (_))
  (#not-match? @assertion "^(fmt|log|slog|http|errors)\\.")) @assertion

; Without arguments only the receiver tells it from an error's own `Error`.
(call_expression function: (_) @_callee arguments: (_) @_none (#any-of? @_callee "t.Error" "t.Fatal") (#eq? @_none "()")) @assertion

(call_expression function: (_) @_callee arguments: (_) @message (#match? @_callee "^t\\.(Error|Fatal)f?$"))

(call_expression function: (selector_expression field: (_) @_name (#any-of? @_name "Fail" "FailNow"))) @assertion

(call_expression
  function: (selector_expression operand: (identifier) @_package (#any-of? @_package "assert" "require"))) @assertion

(if_statement
  !initializer
  condition: (_) @_condition
  consequence: (_) @swallowing
  (#match? @_condition "^[^A-Za-z_]*(false|true)?[^A-Za-z_]*$"))

(if_statement
  condition: (binary_expression left: (identifier) @_left right: (identifier) @_right)
  consequence: (_) @swallowing
  (#eq? @_left @_right))

; Steering

((selector_expression) @forbidden (#eq? @forbidden "testing.Testing") (#set! in source))

((identifier) @forbidden (#match? @forbidden "^autoknitHollow"))
