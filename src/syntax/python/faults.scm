(comparison_operator operators: _ @fault (#set! to swapped))

(boolean_operator operator: _ @fault (#set! to swapped))

((binary_operator operator: ["+" "-" "*" "//" "%"] @fault) @_whole (#not-match? @_whole "^f?[\"']|[\"']$") (#set! to swapped))

; A product of whole numbers would be of another type than their quotient.
((binary_operator operator: "/" @fault) @_whole (#not-match? @_whole "[\"']") (#set! to "/ 2 /") (#set! plain))

(augmented_assignment operator: _ @fault (#set! to swapped))

([(true) (false)] @fault (#set! to swapped))

([(integer) (float)] @fault (#set! to next))

([(return_statement (string (string_content) @fault))
  (assignment right: (string (string_content) @fault))
  (binary_operator (string (string_content) @fault))
  (comparison_operator (string (string_content) @fault))
  (conditional_expression (string (string_content) @fault))
  (list (string (string_content) @fault))
  (pair value: (string (string_content) @fault))]
 (#set! to misspelt))

(call
  function: (identifier) @_name
  arguments: (argument_list . (string (string_content) @fault))
  (#eq? @_name "print")
  (#set! to misspelt))

(if_statement
  condition: [(identifier) (attribute) (call) (not_operator)] @fault
  (#set! to "not ($0)")
  (#set! plain))

(block (expression_statement . [(call) (await)] .) @fault (#set! to "pass") (#set! says "$0 was dropped"))

(return_statement
  (_) @fault
  (#not-match? @fault "^(None|True|False|NotImplemented|self|[0-9.]+|\\[\\]|\\{\\}|\\(\\)|\"\"|'')$|^#")
  (#set! to "autoknit_skewed(($0))")
  (#set! says "the result $0 was changed to another of the same type and size")
  (#set! skews)
  (#set! plain))

; What no test need pin down

[(raise_statement) (assert_statement) (decorator) (type)] @spared

((expression_statement (call function: (_) @_callee)) @spared
  (#match? @_callee "(?i)(^|[._])(log|logger|logging|warnings)\\.|(^|\\.)(sleep|flush|close|fsync)$"))

((keyword_argument name: (_) @_name) @spared (#match? @_name "timeout|^(help|description|indent|maxsize|buffering)$"))

((assignment left: (identifier) @_name) @spared (#match? @_name "(?i)^__\\w+__$|timeout"))

((if_statement condition: (_) @_condition) @spared (#match? @_condition "^__name__ ==|TYPE_CHECKING$"))

((function_definition name: (_) @_name) @spared (#any-of? @_name "__repr__" "__hash__"))
