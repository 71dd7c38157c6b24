//! The `DW_EH_PE` encodings in which the tables for exceptions hold addresses. None needs a dynamic relocation.

use gimli::constants::{DW_EH_PE_indirect, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe};

/// A 32-bit distance from the field. It is how `.eh_frame` refers to code and to an LSDA.
pub(crate) const PC_RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);

/// Such a distance to a word that holds the address. It is how the tables refer to types and to personality routines.
pub(crate) const INDIRECT_PC_RELATIVE: DwEhPe = DwEhPe(DW_EH_PE_indirect.0 | PC_RELATIVE.0);
