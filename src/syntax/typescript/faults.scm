(binary_expression operator: ["==" "!=" "===" "!==" "<" "<=" ">" ">=" "-" "*" "/" "%" "&&" "||"] @fault (#set! to swapped))

; Subtracting text would give a value of another type.
((binary_expression operator: "+" @fault) @_whole (#not-match? @_whole "[\"'`]") (#set! to swapped))

((augmented_assignment_expression operator: _ @fault) @_whole (#not-match? @_whole "[\"'`]") (#set! to swapped))

([(true) (false)] @fault (#set! to swapped))

((number) @fault (#set! to next))

([(return_statement (string (string_fragment) @fault))
  (variable_declarator value: (string (string_fragment) @fault))
  (binary_expression (string (string_fragment) @fault))
  (ternary_expression (string (string_fragment) @fault))
  (array (string (string_fragment) @fault))
  (pair value: (string (string_fragment) @fault))
  (template_string (string_fragment) @fault)]
 (#set! to misspelt))

(if_statement
  condition: (parenthesized_expression [(identifier) (member_expression) (call_expression) (unary_expression)] @fault)
  (#set! to "!($0)")
  (#set! plain))

(statement_block
  (expression_statement [(call_expression) (await_expression)] @fault)
  (#not-match? @fault "^super\\(")
  (#set! to "void 0")
  (#set! says "$0 was dropped"))

([(return_statement (_) @fault) (variable_declarator value: (arrow_function body: (expression) @fault))]
 (#not-match? @fault "^(null|undefined|true|false|this|[0-9.]+|\\[\\]|\\{\\}|\"\"|'')$|^/[/*]|^\\(?\\s*<")
 (#set! to "autoknitSkewed(($0))")
 (#set! says "the result $0 was changed to another of the same type and size")
 (#set! skews)
 (#set! plain))

; What no test need pin down

[(throw_statement) (decorator) (type_annotation) (type_arguments) (type_alias_declaration) (interface_declaration)
 (ambient_declaration)] @spared

((expression_statement (call_expression function: (_) @_callee)) @spared
  (#match? @_callee "(?i)^console\\.(debug|info|warn|error|trace)$|(^|\\.)(log|logger)\\.|^debug$|\\.(close|flush)$"))

([(pair key: (_) @_name) (variable_declarator name: (_) @_name value: (number))] @spared (#match? @_name "(?i)timeout"))
