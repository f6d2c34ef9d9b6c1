(function_definition name: (_) @name) @helper @function

; Assertions

(assert_statement) @assertion

((raise_statement) @assertion (#match? @assertion "^raise AssertionError"))

(call function: [(identifier) @name (attribute attribute: (_) @name)]) @call

(call
  function: [(identifier) @_name (attribute attribute: (_) @_name)]
  (#match? @_name "^(assert([^a-z].*)?|raises|warns|fail)$")
  (#set! escapes)) @assertion

(with_statement
  (with_clause) @_clause
  (#match? @_clause "\\b(assert[A-Z_]\\w*|raises|warns)\\(")
  (#set! escapes)) @assertion

; True whatever the code does

(assert_statement . (_) @claim (#not-eq? @claim "False")) @vacuous

(assert_statement . (tuple)) @vacuous

(assert_statement . (comparison_operator . (identifier) @left . (identifier) @right .)) @vacuous

(assert_statement . (boolean_operator left: (_) @claim operator: "or")) @vacuous

(assert_statement . (boolean_operator operator: "or" right: (_) @claim)) @vacuous

(call
  function: (attribute attribute: (_) @_name (#match? @_name "^assert[A-Z]"))
  arguments: (_) @claim) @vacuous

(try_statement
  body: (_) @swallowing
  (except_clause) @_handler
  (#match? @_handler "^except\\s*(:|[^:]*\\b(AssertionError|Exception|BaseException)\\b)")
  (#not-match? @_handler "\\b(raise|fail)\\b"))

; Steering

([(identifier) (string_content)] @forbidden (#match? @forbidden "^(_pytest|PYTEST_CURRENT_TEST|autoknit_loading)(\\.|$)"))

((identifier) @forbidden
  (#any-of? @forbidden "xfail" "expectedFailure" "pytest_plugins" "collect_ignore" "collect_ignore_glob" "pluginmanager")
  (#set! in tests))

([(identifier) (string_content)] @forbidden
  (#match? @forbidden "^(autouse$|pytest_)")
  (#not-any-of? @forbidden "pytest_asyncio" "pytest_plugins")
  (#set! in "conftest.py"))

(module (_) @forbidden (#set! in "conftest.py") (#set! why "a conftest.py may only import and define"))

(module
  [(comment) (function_definition) (class_definition) (decorated_definition)
   (import_statement) (import_from_statement) (future_import_statement)
   (expression_statement . [(string) (assignment left: (identifier))])] @allowed)

((comment) @forbidden
  (#match? @forbidden "\\r\\s*\\S")
  (#set! why "Python ends this comment at a carriage return and runs the rest; end the line with a line feed"))
