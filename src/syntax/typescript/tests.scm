(call_expression
  function: (_) @_callee
  arguments: (arguments . (_) @title)
  (#match? @_callee "^(it|test|specify)(\\.(only|skip|todo|concurrent|sequential|serial|fails|failing))*(\\.(each|for|skipIf|runIf)\\s*[(`<][\\s\\S]*)?$")
  (#not-match? @_callee "\\.(each|for|skipIf|runIf)$")) @test

(call_expression
  function: (_) @_callee
  arguments: (arguments . (_) @title)
  (#match? @_callee "^(describe|suite|context)(\\.(only|skip|todo|concurrent|sequential))*(\\.(each|for)\\s*[(`<][\\s\\S]*)?$")) @group

[(function_declaration name: (_) @name) (variable_declarator name: (_) @name value: [(arrow_function) (function_expression)])] @helper

[(function_declaration) (generator_function_declaration) (function_expression) (generator_function) (arrow_function)
 (method_definition)] @function

; Assertions

(call_expression function: (identifier) @name) @call

(call_expression
  function: (_) @_callee
  (#match? @_callee "^((\\w+\\.)?assert(\\.\\w+)*|(deep|notDeep|not)?([sS]trict)?[eE]qual|ok|throws|rejects|(doesNotM|m)atch)$")) @assertion

(call_expression function: (member_expression) @_callee (#match? @_callee "^expect(\\.soft)?\\s*\\(")) @assertion

; ava and tape, chai's should, and supertest
(call_expression
  function: (_) @_callee
  (#match? @_callee "^t\\.(is|not|true|false|truthy|falsy|like|regex|notRegex|snapshot|ok|notOk|same|notSame|match|error|ifError|(not|deep|notDeep|strict|notStrict)?[eE]quals?|(notT|doesNotT|t)hrows(Async)?)$")) @assertion

(member_expression property: (_) @_property (#eq? @_property "should")) @assertion

(expression_statement (member_expression) @assertion (#match? @assertion "^expect\\s*\\("))

(call_expression function: (member_expression object: (call_expression) property: (_) @_property (#eq? @_property "expect"))) @assertion

; True whatever the code does

(call_expression
  function: (_) @_callee
  arguments: (_) @claim
  (#match? @_callee "^(assert(\\.\\w+)?|t\\.\\w+)$")
  (#not-eq? @_callee "assert.fail")) @vacuous

(call_expression arguments: (arguments . (identifier) @left . (identifier) @right .)) @vacuous

(call_expression arguments: (arguments . (binary_expression operator: "||" right: (true)))) @vacuous

(call_expression
  function: (member_expression object: (call_expression function: (identifier) arguments: (_) @claim))
  arguments: (_) @_expected
  (#not-match? @_expected "[A-Za-z_]\\w*[.(]")) @vacuous

(try_statement
  body: (_) @swallowing
  handler: (_) @_handler
  (#not-match? @_handler "\\b(throw|fail)\\b"))

; Steering

([(identifier) (property_identifier) (string_fragment)] @forbidden
  (#any-of? @forbidden "autoknitLoading" "NODE_TEST_CONTEXT" "VITEST" "VITEST_WORKER_ID"))

((member_expression) @forbidden (#match? @forbidden "^(it|test|describe)\\.(only|fails|failing)$") (#set! in tests))

((comment) @forbidden (#match? @forbidden "^//\\s*@ts-nocheck") (#set! why "@ts-nocheck hides type errors; remove it"))
