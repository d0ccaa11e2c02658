//! What a shader's SPIR-V says of its name and its local size. Only the declarations before its functions are read.

use crate::collector::fingerprint::Fingerprint;

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

mod op {
    pub const SOURCE: u32 = 3;
    pub const NAME: u32 = 5;
    pub const STRING: u32 = 7;
    pub const ENTRY_POINT: u32 = 15;
    pub const EXECUTION_MODE: u32 = 16;
    pub const CONSTANT: u32 = 43;
    pub const CONSTANT_COMPOSITE: u32 = 44;
    pub const SPEC_CONSTANT: u32 = 50;
    pub const SPEC_CONSTANT_COMPOSITE: u32 = 51;
    pub const FUNCTION: u32 = 54;
    pub const DECORATE: u32 = 71;
    pub const EXECUTION_MODE_ID: u32 = 331;
}

const LOCAL_SIZE: u32 = 17;
const LOCAL_SIZE_ID: u32 = 38;
const SPEC_ID: u32 = 1;
const BUILT_IN: u32 = 11;
const WORKGROUP_SIZE: u32 = 25;

/// The size along one axis, which a pipeline may set through a specialization constant.
#[derive(Clone, Copy, Default)]
struct Size {
    /// 0 if it is computed.
    default: u32,
    constant: Option<u32>,
}

struct EntryPoint {
    name: Vec<u8>,
    /// Compilers often call every entry point `main`, and keep its real name or its file's apart.
    title: Vec<u8>,
    sizes: [Size; 3],
}

#[derive(Default)]
pub struct Module {
    pub fingerprint: Fingerprint,
    entry_points: Vec<EntryPoint>,
}

impl Module {
    pub fn read(code: &[u32]) -> Self {
        let mut fingerprint = Fingerprint::default();
        code.iter().for_each(|&word| fingerprint.add(word.into()));
        let declarations = Declarations(code.get(HEADER_WORDS..).filter(|_| code[0] == MAGIC).unwrap_or_default());
        let entry_point = |operands: &[u32]| {
            let &[_, function, ref name @ ..] = operands else { return None };
            let name = text(name);
            let names =
                [Some(name.clone()), declarations.about(op::NAME, function).next().map(text), declarations.file()];
            let title = names.into_iter().flatten().find(|name| !name.is_empty() && name != b"main");
            Some(EntryPoint { title: title.unwrap_or_else(|| name.clone()), name, sizes: declarations.sizes(function) })
        };
        Self { fingerprint, entry_points: declarations.all(op::ENTRY_POINT).filter_map(entry_point).collect() }
    }

    fn entry_point(&self, name: &[u8]) -> Option<&EntryPoint> {
        self.entry_points.iter().find(|entry| entry.name == name)
    }

    pub fn title<'a>(&'a self, entry_point: &'a [u8]) -> &'a [u8] {
        self.entry_point(entry_point).map_or(entry_point, |entry| &entry.title)
    }

    /// Zeros if it is not known.
    pub fn local_size(&self, entry_point: &[u8], specialized: impl Fn(u32) -> Option<u32>) -> [u32; 3] {
        let sizes = self.entry_point(entry_point).map(|entry| entry.sizes).unwrap_or_default();
        sizes.map(|size| size.constant.and_then(&specialized).unwrap_or(size.default))
    }
}

fn text(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect()
}

#[derive(Clone, Copy)]
struct Declarations<'a>(&'a [u32]);

impl<'a> Declarations<'a> {
    /// The operands of each instruction of one kind.
    fn all(self, wanted: u32) -> impl Iterator<Item = &'a [u32]> {
        let mut rest = self.0;
        let instructions = std::iter::from_fn(move || {
            let words = (rest.first()? >> 16) as usize;
            let (first, operands) = rest.split_off(..words)?.split_first()?;
            Some((first & 0xffff, operands))
        });
        let declarations = instructions.take_while(|&(opcode, _)| opcode != op::FUNCTION);
        declarations.filter(move |&(opcode, _)| opcode == wanted).map(|(_, operands)| operands)
    }

    /// The other operands of those whose first is `id`.
    fn about(self, wanted: u32, id: u32) -> impl Iterator<Item = &'a [u32]> {
        self.all(wanted).filter_map(move |operands| operands.strip_prefix(&[id]))
    }

    /// The operands that follow the type and the id of a constant.
    fn value(self, kinds: [u32; 2], id: u32) -> Option<&'a [u32]> {
        kinds.into_iter().flat_map(|kind| self.all(kind)).find_map(|operands| operands.get(1..)?.strip_prefix(&[id]))
    }

    /// The name of the source file, without its folder or its extensions.
    fn file(self) -> Option<Vec<u8>> {
        let &id = self.all(op::SOURCE).find_map(|operands| operands.get(2))?;
        let path = text(self.about(op::STRING, id).next()?);
        Some(path.rsplit(|byte| b"/\\".contains(byte)).next()?.split(|&byte| byte == b'.').next()?.to_vec())
    }

    fn sizes(self, function: u32) -> [Size; 3] {
        let three = |operands: &[u32]| <[u32; 3]>::try_from(operands).ok();
        let mode = |kind, mode| self.about(kind, function).find_map(|operands| three(operands.strip_prefix(&[mode])?));
        let built_in = self.all(op::DECORATE).find_map(|operands| match *operands {
            [id, BUILT_IN, WORKGROUP_SIZE] => self.value([op::CONSTANT_COMPOSITE, op::SPEC_CONSTANT_COMPOSITE], id),
            _ => None,
        });
        let of_constant = |id| Size {
            default: self.value([op::CONSTANT, op::SPEC_CONSTANT], id).and_then(<[u32]>::first).copied().unwrap_or(0),
            constant: self
                .about(op::DECORATE, id)
                .find_map(|operands| operands.strip_prefix(&[SPEC_ID])?.first().copied()),
        };
        // The built-in constant overrides both modes.
        match built_in.and_then(three).or_else(|| mode(op::EXECUTION_MODE_ID, LOCAL_SIZE_ID)) {
            Some(ids) => ids.map(of_constant),
            None => {
                mode(op::EXECUTION_MODE, LOCAL_SIZE).unwrap_or_default().map(|default| Size { default, constant: None })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shader_gives_its_size_and_no_damage_to_it_panics() {
        let bytes = include_bytes!("../../demo/vulkan/glow.spv");
        let code: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        assert_eq!(Module::read(&code).local_size(b"glow", |_| None), [8, 8, 1]);
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..code.len() {
            let mut damaged = code.clone();
            damaged[length] ^= 1 << random.u32(..32);
            for code in [&code[..length], &damaged] {
                assert_eq!(Module::read(code).local_size(b"absent", |_| None), [0; 3]);
            }
        }
    }
}
