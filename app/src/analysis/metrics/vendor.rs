//! The vendors, and how each one's tools spell a counter.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Nvidia,
    Intel,
    Arm,
    Amd,
}

/// How the names of GPUPerfAPI's graphics counters start. ROCm has none of them.
const AMD_GRAPHICS: [&str; 8] = ["HiZ", "PreZ", "PostZ", "DepthStencil", "ZUnit", "DBMem", "CBMem", "TexUnit"];

/// The runs of letters and digits, in lower case.
pub fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

impl Vendor {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvidia => "NVIDIA",
            Self::Intel => "Intel",
            Self::Arm => "Arm",
            Self::Amd => "AMD",
        }
    }

    /// Going by a company's or a brand's name in `text`.
    pub fn named_in(text: &str) -> Option<Self> {
        words(text).iter().find_map(|word| match word.as_str() {
            "nvidia" => Some(Self::Nvidia),
            "intel" => Some(Self::Intel),
            "arm" | "mali" | "immortalis" => Some(Self::Arm),
            "amd" | "advanced" | "radeon" | "instinct" => Some(Self::Amd),
            _ => word.starts_with("gfx").then_some(Self::Amd),
        })
    }

    /// What the spellings of one name have in common.
    pub fn key(self, name: &str) -> String {
        match self {
            Self::Nvidia => name.into(),
            Self::Intel => words(name).concat(),
            // gator puts the product first, as in `ARM_Mali-G77_GPU_ACTIVE`, and labels drift between plural and singular.
            Self::Arm => {
                let name =
                    name.strip_prefix("ARM_Mali-").and_then(|rest| rest.split_once('_')).map_or(name, |(_, rest)| rest);
                let name = name.strip_prefix("Mali ").unwrap_or(name);
                // The hardware's COMPUTE_TASKS is not the counter that Perfetto calls "Compute tasks".
                let is_hardware = name.contains('_') && !name.contains([' ', ':']);
                let key = words(name).join(if is_hardware { "_" } else { "" });
                key.trim_start_matches("mali").trim_start_matches('_').trim_end_matches('s').into()
            }
            // Letter case matters: LDSBankConflict and LdsBankConflict differ.
            Self::Amd => name.strip_suffix("_sum").unwrap_or(name).into(),
        }
    }

    /// What to do about counters that a run lacks.
    pub fn remedy(self, counters: &str) -> String {
        match self {
            Self::Intel => format!("it needs {counters}: record a metric set that has it, and add --definitions"),
            Self::Amd if AMD_GRAPHICS.iter().any(|start| counters.starts_with(start)) => {
                format!("it needs {counters}, which only graphics tools collect: open RenderDoc's export of counters")
            }
            _ => format!("record with --counters {counters}"),
        }
    }
}
