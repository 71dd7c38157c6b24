//! Static constructors and destructors: lists an image's in the order that a linker would give them.

use object::read::elf::SectionHeader;

use crate::layout::Layout;
use crate::object_file::{ENDIAN, ObjectFile};

/// The highest number that a priority can have. The sections with none come after it.
const LAST_PRIORITY: u32 = 65535;

/// The addresses of functions. Constructors run from the first to the last, and destructors from the last to the first.
#[derive(Default)]
pub struct Startup {
    pub constructors: Vec<usize>,
    pub destructors: Vec<usize>,
}

/// In the order in which they run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Preinit,
    Init,
    Fini,
}

/// What the name of a section says of the functions in it.
struct List {
    stage: Stage,
    priority: u32,
    /// The older `.ctors` and `.dtors` count their priorities down, and list their functions in the other direction.
    is_reversed: bool,
}

impl List {
    fn named(name: &[u8]) -> Option<Self> {
        let name = str::from_utf8(name.strip_prefix(b".")?).ok()?;
        let (base, suffix) = name.split_once('.').unwrap_or((name, ""));
        let (stage, is_reversed) = match base {
            "preinit_array" => (Stage::Preinit, false),
            "init_array" => (Stage::Init, false),
            "fini_array" => (Stage::Fini, false),
            "ctors" => (Stage::Init, true),
            "dtors" => (Stage::Fini, true),
            _ => return None,
        };
        let priority = match suffix.parse() {
            Ok(number) if is_reversed => LAST_PRIORITY.saturating_sub(number),
            Ok(number) => number,
            Err(_) => u32::MAX,
        };
        Some(Self { stage, priority, is_reversed })
    }
}

impl Startup {
    /// `memory` is the image's, with its relocations applied.
    pub fn of(object: &ObjectFile, layout: &Layout, memory: &[u8]) -> Self {
        let mut lists = Vec::new();
        for (section, &offset) in object.sections().iter().zip(&layout.sections) {
            if let Some(offset) = offset
                && let Some(list) = List::named(object.section_name(section))
            {
                lists.push((list, &memory[offset..][..section.sh_size(ENDIAN) as usize]));
            }
        }
        lists.sort_by_key(|(list, _)| (list.stage, list.priority));
        let mut startup = Self::default();
        for (list, bytes) in lists {
            let functions =
                if list.stage == Stage::Fini { &mut startup.destructors } else { &mut startup.constructors };
            let first = functions.len();
            let words = bytes.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word));
            functions.extend(words.filter(|&address| address != 0));
            if list.is_reversed {
                functions[first..].reverse();
            }
        }
        startup
    }
}
