# Adds GPUs, meters and rails to the tree.

PCI=sys/devices/pci0000:00

# add_card HWMON DRIVER ADDRESS STATUS [NAME=LINE]...
add_card() {
	put_in "$HWMON/hwmon$1" name="$2" "${@:5}"
	put_in "$PCI/$3/power" runtime_status="$4" control=on
	ln -s "../../../devices/pci0000:00/$3" "$ROOT/$HWMON/hwmon$1/device"
}

# add_meter HWMON WATTS [OEM_INFO]
add_meter() {
	put "$HWMON/hwmon$1/device/name" power_meter "$HWMON/hwmon$1/device/power1_oem_info" "${3-}" \
		"$HWMON/hwmon$1/device/power1_average" "${2}000000"
}

# add_rails HWMON LABEL=WATTS...: at 10 V.
add_rails() {
	local rail n=0
	put_in "$HWMON/hwmon$1" name=ina3221 'in7_label=sum of shunt voltages' in7_input=9
	for rail in "${@:2}"; do
		((++n))
		put_in "$HWMON/hwmon$1" "in${n}_label=${rail%=*}" "in${n}_input=10000" \
			"curr${n}_input=${rail#*=}00"
	done
}

look() {
	on_tree --csv -n 1 -i 0.02 "$@"
	succeeded
}
