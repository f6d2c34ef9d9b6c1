//! Python that is newer than the grammar, respelt for the parser alone.

/// Every byte keeps its place, so that the tree fits the source as it was written.
pub fn respell(source: &str) -> Vec<u8> {
    let (mut bytes, mut start) = (source.as_bytes().to_vec(), 0);
    for line in source.split_inclusive('\n') {
        if let Some(bracket) = type_parameters(line) {
            defaults_to_entries(&mut bytes[start + bracket..]);
        }
        // `except A, B,:`
        if line.trim_start().starts_with("except")
            && let Some(comma) = line.find(",:")
        {
            bytes[start + comma] = b' ';
        }
        start += line.len();
    }
    bytes
}

/// Where the `[` is, in a line that starts like `def name[`.
fn type_parameters(line: &str) -> Option<usize> {
    let (head, _) = line.split_once('[')?;
    match head.split_whitespace().collect::<Vec<_>>()[..] {
        ["def" | "class" | "type", name] | ["async", "def", name] if !name.contains(['(', '=', ':']) => {
            Some(head.len())
        }
        _ => None,
    }
}

/// `[T = int]` becomes `[T , int]`.
fn defaults_to_entries(list: &mut [u8]) {
    let mut depth = 0;
    for byte in list {
        match byte {
            b'[' | b'(' | b'{' => depth += 1,
            b']' | b')' | b'}' if depth == 1 => return,
            b']' | b')' | b'}' => depth -= 1,
            b'=' if depth == 1 => *byte = b',',
            _ => {}
        }
    }
}
