/* For the link that merges libtycho.a's objects: gathers their code between two symbols, by which native stacks tell
   Tycho's frames from the host's. */
SECTIONS {
    .text : {
        tycho_code_start = .;
        *(.text .text.*)
        tycho_code_end = .;
    }
}
