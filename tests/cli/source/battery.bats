# When the batteries' draw is the whole machine's.

load ../helpers

setup() {
	make_machine 1 1 1
	put_in "$SUPPLIES/AC" type=Mains online=0
}

@test "a battery that helps out a weak charger is not taken for the whole machine" {
	put_in "$SUPPLIES/BAT0" type=Battery status=Discharging power_now=21000000
	put_in "$SUPPLIES/usb-c" type=USB online=0
	measure -- : "put $SUPPLIES/usb-c/online 1" "put $SUPPLIES/usb-c/online 0"
	cells_are battery_w '21 - 21'
	said_once 'while a charger is plugged in'
}

@test "a battery that fills an empty bay counts from then on" {
	put_in "$SUPPLIES/BAT0" type=Battery status=Discharging power_now=10000000
	put_in "$SUPPLIES/BAT1" type=Battery status=Discharging power_now=6000000 present=0
	measure -s BatWatt -- : "put $SUPPLIES/BAT1/present 1"
	cells_are battery_w '10 16'
}

@test "current and voltage serve where the power file holds 0 or an error value" {
	for power in 0 4294967295000; do
		put_in "$SUPPLIES/BAT0" type=Battery status=Discharging power_now=$power \
			current_now=500000 voltage_now=16000000
		measure -- :
		cells_are battery_w 8
	done
}

@test "a battery that two drivers describe counts once, and two batteries add up" {
	for name in BAT0 sbs-0; do
		put_in "$SUPPLIES/$name" type=Battery status=Discharging power_now=7000000 serial_number=41A7
	done
	put_in "$SUPPLIES/BAT1" type=Battery status=Discharging power_now=2000000 serial_number=41A8
	measure -- :
	cells_are battery_w 9
}

@test "with the charger unplugged, a battery counts although it still says that it is full" {
	put_in "$SUPPLIES/BAT0" type=Battery status=Full power_now=11000000
	put_in "$SUPPLIES/BAT1" type=Battery status=Unknown
	measure -- :
	cells_are battery_w 11
}
