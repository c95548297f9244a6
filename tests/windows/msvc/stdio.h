// Microsoft's headers cannot be had here, and this is all that ours need of them.
typedef struct _iobuf FILE;
