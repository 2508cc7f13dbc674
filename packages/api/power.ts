/**
 * A Node annotation: whoever controls the machine's power vouches that the boot with this id is over, with all of its
 * processes. It says nothing about a later boot.
 */
export const POWERED_OFF_BOOT_ID = 'pinnace.dev/powered-off-boot-id';
